import { createPublicKey } from "node:crypto";
import { BadLine } from "@statekeel/archive/checksums";
import { type InputFile, inputAt } from "@statekeel/archive/input";
import { STANDARD } from "@statekeel/archive/standard-stream";
import { verifyExport } from "@statekeel/archive/verify";
import { counted, FatalError, formatCount } from "@statekeel/base";
import { Problem } from "@statekeel/schemas";
import { reserveStdin } from "../standard-input.ts";
import { Progress, printable } from "../terminal.ts";
import { readKey } from "./attest.ts";
import { describeCounts, describeCoverage } from "./describe.ts";

export interface VerifyOptions {
  against?: string;
  publicKey?: string;
}

async function report(input: InputFile, { against, publicKey }: VerifyOptions): Promise<number> {
  const key = publicKey ? readKey("--public-key", publicKey, createPublicKey) : undefined;
  const signed = against === undefined ? undefined : { input: inputAt(against), publicKey: key };
  const { header, counts, attestation, chains, faults, faultCount, purged, attested, vouched } = await verifyExport(
    input,
    signed,
    new Progress(),
  );

  for (const { line, text } of faults)
    console.error(printable(`${input.name}${Number.isFinite(line) ? `, line ${line}` : ""}: ${text}`));
  if (faultCount > 0) {
    console.error(`FAILED: the file is whole, but has ${counted(faultCount, "unsound chain")}.`);
    return 1;
  }
  console.log(`OK: ${describeCounts(counts)}, from ${describeCoverage(header)} at ${header.time}.`);
  console.log(
    `No break in ${counted(chains, "chain")}${purged > 0 ? `, with ${counted(purged, "purged record")} in lawful holes` : ""}.`,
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
  if (options.publicKey && !options.against) throw new FatalError("--public-key needs --against.");
  if (path === STANDARD) reserveStdin("the export");
  try {
    return await report(inputAt(path), options);
  } catch (error) {
    if (!(error instanceof BadLine || error instanceof Problem)) throw error;
    console.error(`FAILED: ${printable(error instanceof Problem ? error.detail : error.message)}`);
    return 1;
  }
}
