export type Environment = Record<string, string | undefined>;

/** These name files of trusted certificates. */
export const CERTIFICATE_VARIABLES = [
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "NIX_SSL_CERT_FILE", "GIT_SSL_CAINFO"],
  ...["CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"],
];

/** These name the folders of toolchains, which hold no logins. */
export const TOOLCHAIN_VARIABLES = [
  ...["JAVA_HOME", "GOROOT", "DOTNET_ROOT", "RUSTUP_HOME", "PYENV_ROOT", "RBENV_ROOT", "VOLTA_HOME"],
  ...["ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "DEVELOPER_DIR", "SDKROOT"],
];

const SHORT_LIST = [
  ...["PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "LANG", "LANGUAGE", "LC_*", "TZ"],
  ...CERTIFICATE_VARIABLES,
  ...TOOLCHAIN_VARIABLES,
];

const ZZ_SECRET = /^ZZ_.*(?:TOKEN|SECRET|PASSWORD|KEY|DATABASE)/;
/** Set when zz is started from a git hook or alias. They would point the agent's git at the user's own checkout. */
const GIT_LOCATION = /^GIT_(?:DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|PREFIX|NAMESPACE|.*OBJECT_DIRECTOR(?:Y|IES))$/;
const MODEL_KEY =
  /^(?:ANTHROPIC|CLAUDE_CODE|(?:AZURE_)?OPENAI|CODEX|GEMINI|GOOGLE(?:_GENERATIVE_AI)?|OPENROUTER|OPENCODE|MISTRAL|GROQ|XAI|DEEPSEEK|CEREBRAS|TOGETHER|FIREWORKS)_(?:API_KEY|O?AUTH_TOKEN)$|^AWS_BEARER_TOKEN_BEDROCK$/;

/** Whether no command in a working folder ever gets this variable. */
export function isNeverPassedOn(name: string): boolean {
  return ZZ_SECRET.test(name) || GIT_LOCATION.test(name);
}

export function isModelKey(name: string): boolean {
  return MODEL_KEY.test(name);
}

function filtered(env: Environment, isWanted: (name: string) => boolean): Environment {
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => value !== undefined && isWanted(name) && !isNeverPassedOn(name)),
  );
}

/** The variables with these names. A name that ends in `*` matches any ending. */
export function variablesNamed(env: Environment, names: readonly string[]): Environment {
  return filtered(env, (name) =>
    names.some((wanted) => (wanted.endsWith("*") ? name.startsWith(wanted.slice(0, -1)) : name === wanted)),
  );
}

/** Enough to find tools and trust certificates, and nothing that is a secret. */
export function shortEnvironment(env: Environment): Environment {
  return variablesNamed(env, SHORT_LIST);
}

/** The user's environment, less zz's own secrets. */
export function wholeEnvironment(env: Environment): Environment {
  return filtered(env, () => true);
}

/** Points programs at the proxy, for all but the sandbox's own ports. */
export function proxyVariables(port: number, home: string): Environment {
  const url = `http://127.0.0.1:${port}`;
  const ownPorts = "localhost,.localhost,127.0.0.1,127.0.0.0/8,0.0.0.0,::1";
  // Java reads neither these variables nor HOME.
  const java = [
    ...["http", "https"].flatMap((scheme) => [`-D${scheme}.proxyHost=127.0.0.1`, `-D${scheme}.proxyPort=${port}`]),
    "-Daether.connector.http.useSystemProperties=true",
    // Both launchers split their options at spaces.
    ...(/\s/.test(home) ? [] : [`-Duser.home=${home}`]),
  ].join(" ");
  return {
    ...Object.fromEntries(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map((name) => [name, url])),
    NO_PROXY: ownPorts,
    no_proxy: ownPorts,
    NODE_USE_ENV_PROXY: "1",
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
    MAVEN_OPTS: java,
    GRADLE_OPTS: java,
  };
}
