import { createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import { headLine, parseRequest } from "@statekeel/schemas";
import type { Attested, HeadLine } from "./chain-check.ts";
import { BadLine, checksummedLines } from "./checksums.ts";
import { type Written, writeFromStore } from "./export.ts";
import type { Remote } from "./export-stream.ts";
import type { InputFile } from "./input.ts";
import type { CoverageOptions } from "./selection.ts";
import type { Target } from "./target.ts";

/** An attestation is an export's header and heads, closed by a signature of the last sum. */

const FORMAT = "statekeel-attestation";

const signedText = (digest: string): Buffer => Buffer.from(`${FORMAT} ${digest}`);
export const publicKeyText = (key: KeyObject): string => key.export({ format: "jwk" }).x as string;

export function writeAttestation(
  remote: Remote,
  target: Target,
  options: CoverageOptions,
  key: KeyObject,
): Promise<Written> {
  return writeFromStore(remote, target, options, {
    format: FORMAT,
    holds: (type) => type === "head",
    closing: ({ sum }) => ({
      type: "signature",
      public_key: publicKeyText(key),
      signature: sign(null, signedText(sum), key).toString("base64url"),
    }),
  });
}

function isSigned(digest: string, { public_key: x, signature }: Record<string, string>): boolean {
  try {
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
    return verify(null, signedText(digest), key, Buffer.from(signature as string, "base64url"));
  } catch {
    return false;
  }
}

/** Checks an attestation, shows each head to `visit`, and says who signed it and when. */
export async function readAttestation(
  input: InputFile,
  publicKey: KeyObject | undefined,
  visit: (head: HeadLine, salt: string) => void,
): Promise<Attested & { signer: string }> {
  const trusted = publicKey && publicKeyText(publicKey);
  let header: Record<string, string> | undefined;
  let signer: string | undefined;
  let last = 0;
  for await (const lines of checksummedLines(input)) {
    for (const { number, bytes, previous } of lines) {
      last = number;
      const fail = (fault: string): never => {
        throw new BadLine(input.name, number, fault);
      };
      const line = parseRequest(bytes) as Record<string, string>;
      if (signer) fail("It comes after the signature.");
      if (!header) {
        header =
          line.format === FORMAT ? line : fail("This is not an attestation. Make one with statekeel attest.");
      } else if (line.type === "signature") {
        signer = isSigned(previous, line)
          ? line.public_key
          : fail("The signature does not fit the lines before it.");
        if (trusted && signer !== trusted) fail("Another key than --public-key signed it.");
      } else {
        visit(headLine.safeParse(line).data ?? fail("It is not a chain's head."), String(header.salt));
      }
    }
  }
  if (!header || !signer)
    throw new BadLine(input.name, last + 1, "The file ends here without its signature, so it was cut short.");
  return { signer, time: String(header.time), principal: header.principal ?? null };
}
