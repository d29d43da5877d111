import { Refusal } from "@statekeel/base";
import { Problem } from "@statekeel/schemas";
import { claimInput, STANDARD } from "../standard-input.ts";
import { counted, formatCount, printable } from "../terminal.ts";
import { readAttestation } from "./attestation.ts";
import { ChainCheck } from "./chain-check.ts";
import { type Input, inputAt } from "./input.ts";
import { checkExport, describeCounts, describeCover } from "./read.ts";
import { BadLine } from "./sealed.ts";

export interface VerifyOptions {
  against?: string;
  publicKey?: string;
}

async function report(input: Input, { against, publicKey }: VerifyOptions): Promise<number> {
  const check = new ChainCheck();
  const { header, counts } = await checkExport(input, (...line) => check.note(...line));
  const attestation =
    against === undefined
      ? undefined
      : await readAttestation(inputAt(against), publicKey, (head, salt) => check.attest(head, salt, header));
  const { chains, faults, faultCount, purged, attested, vouched } = check.finish(header, attestation);

  for (const { line, text } of faults)
    console.error(printable(`${input.name}${Number.isFinite(line) ? `, line ${line}` : ""}: ${text}`));
  if (faultCount > 0) {
    console.error(`FAILED: the file is whole, but has ${counted(faultCount, "unsound chain")}.`);
    return 1;
  }
  console.log(`OK: ${describeCounts(counts)}, from ${describeCover(header)} at ${header.time}.`);
  console.log(
    `No break in ${counted(chains, "chain")}${purged > 0 ? `, with ${counted(purged, "purged record")} in lawful gaps` : ""}.`,
  );
  if (!attestation) return 0;
  const outside =
    attested.outside > 0
      ? `, and ${formatCount(attested.outside)} are not in this partial export, so nothing is known of them`
      : "";
  console.log(
    printable(
      `Of the heads attested at ${attestation.time}, ${formatCount(attested.found)} are here and ${formatCount(attested.purged)} were purged${outside}.`,
    ),
  );
  console.log(`The signature vouches for ${formatCount(vouched)} events and calls.`);
  console.log(
    printable(
      `It was made by the key ${attestation.signer}${publicKey ? "." : ", which nothing vouches for: add --public-key."}`,
    ),
  );
  return 0;
}

/** Exits with 1 if the file, a chain or the attestation is not sound. */
export async function verifyFile(path: string, options: VerifyOptions): Promise<number> {
  if (options.publicKey && !options.against) throw new Refusal("--public-key needs --against.");
  if (path === STANDARD) claimInput("the export");
  try {
    return await report(inputAt(path), options);
  } catch (error) {
    if (!(error instanceof BadLine || error instanceof Problem)) throw error;
    console.error(`FAILED: ${printable(error instanceof Problem ? error.detail : error.message)}`);
    return 1;
  }
}
