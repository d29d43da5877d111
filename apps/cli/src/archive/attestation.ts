import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign, verify } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { Refusal } from "@statekeel/base";
import { headLine, parseRequest } from "@statekeel/schemas";
import { readSetting } from "../setting-file.ts";
import { counted, printable } from "../terminal.ts";
import type { Attested, HeadLine } from "./chain-check.ts";
import { writeFromStore } from "./export.ts";
import type { Input } from "./input.ts";
import { BadLine, sealedLines } from "./sealed.ts";
import type { CoverOptions } from "./selection.ts";
import { Target } from "./target.ts";

/** An attestation is an export's header and heads, closed by a signature of the last sum. */

const FORMAT = "statekeel-attestation";

const signedText = (digest: string): Buffer => Buffer.from(`${FORMAT} ${digest}`);
const textOf = (key: KeyObject): string => key.export({ format: "jwk" }).x as string;

function readKey(flag: string, path: string, parse: (pem: string) => KeyObject): KeyObject {
  const pem = readSetting(flag, path);
  try {
    const key = parse(pem);
    if (key.asymmetricKeyType === "ed25519") return key;
  } catch {
    // Refused below, like a key of another kind.
  }
  throw new Refusal(`${flag} must be an Ed25519 key in PEM, as statekeel keygen makes.`);
}

export function keygen(path: string): void {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  const taken = [path, `${path}.pub`].find((file) => existsSync(file));
  if (taken) throw new Refusal(`${taken} exists, and is never overwritten. Choose another name.`);
  writeFileSync(path, privateKey.export({ type: "pkcs8", format: "pem" }), { mode: 0o600, flag: "wx" });
  writeFileSync(`${path}.pub`, publicKey.export({ type: "spki", format: "pem" }), { flag: "wx" });
  console.log(
    printable(
      `Made the key ${textOf(publicKey)}. Keep ${path} away from the store, and give ${path}.pub to whoever verifies.`,
    ),
  );
}

export async function attest(path: string, options: CoverOptions & { key: string }): Promise<void> {
  const key = readKey("--key", options.key, createPrivateKey);
  const ifTaken = "An attestation never replaces a file. Choose another name.";
  const target = new Target(path, { replace: false, ifTaken });
  const { counts, remarks } = await writeFromStore(target, options, {
    format: FORMAT,
    holds: (type) => type === "head",
    closing: ({ sum }) => ({
      type: "signature",
      public_key: textOf(key),
      signature: sign(null, signedText(sum), key).toString("base64url"),
    }),
  });
  target.say(
    [`Signed the heads of ${counted(counts.head ?? 0, "chain")} into ${target.name}.`, ...remarks].join("\n"),
  );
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
  input: Input,
  publicKeyPath: string | undefined,
  visit: (head: HeadLine, salt: string) => void,
): Promise<Attested & { signer: string }> {
  const trusted = publicKeyPath && textOf(readKey("--public-key", publicKeyPath, createPublicKey));
  let header: Record<string, string> | undefined;
  let signer: string | undefined;
  let last = 0;
  for await (const lines of sealedLines(input)) {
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
