/** Seeded text that compresses as prose does: a few thousand words, with Zipf's frequencies. */

let seed = 20_240_229;
function random(): number {
  seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0;
  return seed / 2 ** 32;
}

const LETTERS = "eeeeeetttttaaaaooooiiiinnnnsssshhhrrrddllcumwfgypbvk";
const WORDS = Array.from({ length: 4000 }, (_, rank) =>
  Array.from(
    { length: 2 + Math.floor(Math.log2(rank + 1) / 2 + random() * 2) },
    () => LETTERS[Math.floor(random() * LETTERS.length)],
  ).join(""),
);

const TEXT = Array.from({ length: 2_200_000 }, () => WORDS[Math.floor(WORDS.length ** random()) - 1]).join(" ");

/** Texts from different halves are unrelated, however long they are. */
export function prose(bytes: number, half = 0): string {
  const start = Math.floor(((half % 2) * TEXT.length) / 2 + random() * (TEXT.length / 2 - bytes));
  return TEXT.slice(start, start + bytes);
}

/** An envelope as agentd writes them, of about this size. Those of successive turns are unrelated. */
export function envelope(seq: number, bytes: number, turn = seq): string {
  const text = prose(Math.max(0, bytes - 100), turn);
  return `{"id":"demo","instance":"a1","kind":"run","seq":${seq},"state":{"step":${seq},"notes":"${text}"},"ts":1787000000000}`;
}
