/**
 * True under `npm run test:full` and `npm run test:matrix`. Tests of load and of random cases then run at their full
 * size, every zz command gets a process of its own, and all files are on disk.
 */
export const IS_FULL_RUN = Boolean(process.env.ZZ_TEST_FULL);

/** The size of a test that takes long: `usual` shows the behaviour, and `full` tries harder to break it. */
export const sized = <T>(usual: T, full: T): T => (IS_FULL_RUN ? full : usual);
