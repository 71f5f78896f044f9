/** What a process needs to reach the tests' bucket. With no keys, AWS's SDK would ask the cloud's metadata address for some. */
export const BUCKET_ENV = {
  ...(process.env.ZZ_TEST_STORAGE &&
    Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("AWS_")))),
  AWS_EC2_METADATA_DISABLED: "true",
};
