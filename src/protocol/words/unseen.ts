/** Scripts whose spelling uses the zero-width joiner and non-joiner. */
const JOINING = `[${["Arab", "Syrc", "Deva", "Beng", "Guru", "Gujr", "Orya", "Taml", "Telu", "Knda", "Mlym", "Sinh"]
  .map((script) => `\\p{scx=${script}}`)
  .join("")}]`;

/**
 * Contexts in which an invisible character is legitimate, since it shapes an emoji or a word. Each pattern ends with
 * that character.
 */
const SHAPING = [
  String.raw`\p{ExtPict}[\uFE0E\uFE0F]`,
  String.raw`[\d#*]\uFE0F(?=\u20E3)`,
  String.raw`\p{ExtPict}[\p{EMod}\uFE0F]?\u200D(?=\p{ExtPict})`,
  String.raw`(?=[\p{L}\p{M}])${JOINING}[\u200C\u200D](?=${JOINING})`,
];

/** Matches and captures a character that is invisible, reorders text, or controls a terminal. */
export const UNSEEN_IN_PROSE = new RegExp(
  String.raw`((?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{DI}])(?<!${SHAPING.join("|")})`,
  "gu",
);
