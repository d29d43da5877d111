/** In place of a file: standard input, or standard output for one that is written. */
export const STANDARD = "-";
