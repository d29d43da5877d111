import { spawn } from "node:child_process";
import { once } from "node:events";
import { BIN } from "../servers/statekeel.ts";

/** Runs the built command to its end. With `terminal`, it takes its output for one. */
export async function cli(args: string[], { input = "", env = {}, terminal = false, bin = BIN } = {}) {
  const pretend = terminal
    ? ["--import", "data:text/javascript,process.stdout.isTTY=true;process.stdout.hasColors=()=>false"]
    : [];
  const child = spawn(process.execPath, [...pretend, bin, ...args], { env: { PATH: process.env.PATH, ...env } });
  child.stdin.on("error", () => {}).end(input);
  const text = async (stream) => String(Buffer.concat(await stream.toArray()));
  const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { code, out, err };
}
