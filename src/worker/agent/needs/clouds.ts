// What a tool needs to reach a model on Amazon Bedrock or Google Vertex AI.
import { join } from "node:path";
import { endpoint, readText, type SomeNeeds, type UserSettings } from "./user-settings.ts";

interface AwsSection {
  /** The name of a profile or of an SSO session. */
  name: string;
  text: string;
}

function awsSections(path: string): AwsSection[] {
  return readText(path)
    .split(/^(?=[ \t]*\[)/m)
    .map((text) => ({ name: /^\s*\[(?:profile +|sso-session +)?([^\]]*)\]/.exec(text)?.[1]?.trim() ?? "", text }));
}

function awsValues(sections: AwsSection[], key: string): string[] {
  const setting = new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*(\\S+)`, "m");
  return sections.flatMap(({ text }) => setting.exec(text)?.[1] ?? []);
}

/** Copies of AWS's two files that hold only the profile in use, and those that it refers to. */
function awsProfile({ env, home }: UserSettings): { files: Record<string, string>; sections: AwsSection[] } {
  const config = awsSections(env.AWS_CONFIG_FILE || join(home, ".aws/config"));
  const credentials = awsSections(env.AWS_SHARED_CREDENTIALS_FILE || join(home, ".aws/credentials"));
  const all = [...config, ...credentials];
  const names = new Set([env.AWS_PROFILE || "default"]);
  // A loop over a set also visits what is added during it.
  for (const name of names) {
    const own = all.filter((section) => section.name === name);
    for (const next of [...awsValues(own, "source_profile"), ...awsValues(own, "sso_session")]) names.add(next);
  }
  const used = (sections: AwsSection[]): AwsSection[] => sections.filter(({ name }) => names.has(name));
  const copy = (sections: AwsSection[]): string =>
    used(sections)
      .map(({ text }) => `${text.trimEnd()}\n`)
      .join("");
  return {
    files: { [join(home, ".aws/config")]: copy(config), [join(home, ".aws/credentials")]: copy(credentials) },
    sections: used(all),
  };
}

export function bedrockNeeds(user: UserSettings, baseUrl?: string): SomeNeeds {
  const { env, home } = user;
  const { files, sections } = awsProfile(user);
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || awsValues(sections, "region")[0] || "us-east-1";
  const urls = [baseUrl, env.AWS_ENDPOINT_URL_BEDROCK_RUNTIME];
  const hosts = endpoint(urls, `bedrock-runtime.${region}.amazonaws.com`, `bedrock.${region}.amazonaws.com`);
  const variables = ["AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL_BEDROCK*", "AWS_BEARER_TOKEN_BEDROCK"];
  // That token is for Bedrock alone, so the account's other keys can stay out.
  if (env.AWS_BEARER_TOKEN_BEDROCK) return { hosts, variables };
  const ssoRegions = awsValues(sections, "sso_region");
  return {
    files,
    readable: env.AWS_WEB_IDENTITY_TOKEN_FILE ? [env.AWS_WEB_IDENTITY_TOKEN_FILE] : [],
    writable: ssoRegions.length > 0 ? [join(home, ".aws/sso/cache")] : [],
    variables: [
      ...variables,
      ...["AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
      ...["AWS_ROLE_*", "AWS_WEB_IDENTITY_TOKEN_FILE"],
    ],
    hosts: [
      ...hosts,
      `sts.${region}.amazonaws.com`,
      ...ssoRegions.flatMap((sso) => [`oidc.${sso}.amazonaws.com`, `portal.sso.${sso}.amazonaws.com`]),
    ],
  };
}

function vertexHost(region: string): string {
  if (region === "global") return "aiplatform.googleapis.com";
  // "us" and "eu" stand for several regions each.
  return region.includes("-") ? `${region}-aiplatform.googleapis.com` : `aiplatform.${region}.rep.googleapis.com`;
}

export function vertexNeeds({ env, home }: UserSettings, regions: (string | undefined)[], baseUrl?: string): SomeNeeds {
  const hosts = ["global", ...regions].flatMap((region) => (region ? vertexHost(region) : []));
  return {
    readable: [env.GOOGLE_APPLICATION_CREDENTIALS || join(home, ".config/gcloud/application_default_credentials.json")],
    variables: ["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GCLOUD_PROJECT", "CLOUD_ML_REGION", "VERTEX_*"],
    hosts: [...endpoint([baseUrl], ...hosts), "oauth2.googleapis.com"],
  };
}
