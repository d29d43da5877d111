import { createPrivateKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { publicKeyText, writeAttestation } from "@statekeel/archive/attestation";
import type { CoverageOptions } from "@statekeel/archive/selection";
import { Target } from "@statekeel/archive/target";
import { counted, FatalError } from "@statekeel/base";
import type { RemoteOptions } from "../remote/commands.ts";
import { readSetting } from "../setting-file.ts";
import { printable } from "../terminal.ts";
import { remoteOf, sayWritten } from "./describe.ts";

export function readKey(flag: string, path: string, parse: (pem: string) => KeyObject): KeyObject {
  const pem = readSetting(flag, path);
  try {
    const key = parse(pem);
    if (key.asymmetricKeyType === "ed25519") return key;
  } catch {
    // Refused below, like a key of another kind.
  }
  throw new FatalError(`${flag} must be an Ed25519 key in PEM, as statekeel keygen makes.`);
}

export function keygen(path: string): void {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  const taken = [path, `${path}.pub`].find((file) => existsSync(file));
  if (taken) throw new FatalError(`${taken} exists, and is never overwritten. Choose another name.`);
  writeFileSync(path, privateKey.export({ type: "pkcs8", format: "pem" }), { mode: 0o600, flag: "wx" });
  writeFileSync(`${path}.pub`, publicKey.export({ type: "spki", format: "pem" }), { flag: "wx" });
  console.log(
    printable(
      `Made the key ${publicKeyText(publicKey)}. Keep ${path} away from the store, and give ${path}.pub to whoever verifies.`,
    ),
  );
}

export async function attest(
  path: string,
  options: RemoteOptions & CoverageOptions & { key: string },
): Promise<void> {
  const key = readKey("--key", options.key, createPrivateKey);
  const target = new Target(path, {
    replace: false,
    ifTaken: "An attestation never replaces a file. Choose another name.",
  });
  const { counts, remarks } = await writeAttestation(remoteOf(options), target, options, key);
  sayWritten(target, [
    `Signed the heads of ${counted(counts.head ?? 0, "chain")} into ${target.name}.`,
    ...remarks,
  ]);
}
