import type { KeyObject } from "node:crypto";
import { readAttestation } from "./attestation.ts";
import { type Attested, ChainCheck } from "./chain-check.ts";
import type { Findings } from "./chain-judge.ts";
import type { InputFile } from "./input.ts";
import type { ProgressListener } from "./progress.ts";
import { type Checked, checkExport } from "./read.ts";

export interface Verification extends Checked, Findings {
  attestation: (Attested & { signer: string }) | undefined;
}

/** Checks an export and its chains, and those against an attestation if there is one. Throws a `BadLine` for a damaged file. */
export async function verifyExport(
  input: InputFile,
  against: { input: InputFile; publicKey: KeyObject | undefined } | undefined,
  progress: ProgressListener,
): Promise<Verification> {
  const check = new ChainCheck();
  const checked = await checkExport(input, (...line) => check.note(...line), progress);
  const { header } = checked;
  const attestation =
    against &&
    (await readAttestation(against.input, against.publicKey, (head, salt) => check.attest(head, salt, header)));
  return { ...checked, ...check.finish(header, attestation), attestation };
}
