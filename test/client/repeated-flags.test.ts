import { expect, test } from "vitest";
import { createProgram } from "../../apps/cli/src/program.ts";
import { cli } from "../support/cli.ts";
import { deploy, EMBEDDED } from "../support/deployment.ts";

const SAMPLES =
  "a b 2000 3000 1 1d 2d true h:1 http://h plain info api writer read state start agentd 2027-01-02".split(" ");

function accepts({ parseArg }, text: string) {
  try {
    parseArg?.(text, undefined);
    return true;
  } catch {
    return false;
  }
}

function flagsBelow(command, path: string[] = []) {
  return [
    ...command.options.filter(({ required, optional }) => required || optional).map((option) => ({ path, option })),
    ...command.commands.flatMap((below) => flagsBelow(below, [...path, below.name()])),
  ];
}

/** The flag's value after these uses, or the error. */
function parse(path: string[], option, values: string[]) {
  const command = path.reduce((above, name) => above.commands.find((one) => one.name() === name), createProgram());
  command.exitOverride().configureOutput({ writeErr: () => {} });
  try {
    command.parseOptions(values.flatMap((value) => [option.long, value]));
    return command.getOptionValue(option.attributeName());
  } catch (error) {
    return error;
  }
}

test("every flag of every command adds up, if its help says so, or else refuses a second value", () => {
  const flags = flagsBelow(createProgram());
  expect(flags.length).toBeGreaterThan(200);
  for (const { path, option } of flags) {
    const place = [...path, option.long].join(" ");
    const [first, second = "other"] = SAMPLES.filter((text) => accepts(option, text));
    expect(first, `${place} takes none of the samples`).toBeDefined();
    const both = parse(path, option, [first, second]);
    if (option.description.includes("repeatable")) {
      expect(both, place).toEqual([first, second].flatMap((value) => parse(path, option, [value])));
    } else {
      expect(both?.message, place).toContain(`${option.long} is given twice`);
      expect(parse(path, option, [first, first]), place).not.toBeInstanceOf(Error);
    }
  }
});

test("two values for one thing exit with 2, name the flag, show no secret and do nothing", async () => {
  const { http } = await deploy(EMBEDDED);
  for (const key of ["a/1", "b/1"]) await http.put(key, 1);
  for (const [line, flag] of [
    ["state purge --yes --prefix a --prefix=b", "--prefix"],
    ["state purge --yes a --prefix b", "--prefix"],
    ["state put k 3 - --seq 7", "--seq"],
    ["state list --token SECRET1 --token SECRET2", "--token"],
    ["watch state --stream tasks", "--stream"],
  ]) {
    const { code, err } = await cli(line.split(" "), { env: { STATEKEEL_URL: http.url } });
    expect([code, err], line).toEqual([2, expect.stringContaining(flag)]);
    expect(err).not.toContain("SECRET");
  }
  // A flag still overrides its variable.
  const listed = await cli(["state", "list", "--url", http.url], { env: { STATEKEEL_URL: `${http.url}/other` } });
  expect(JSON.parse(listed.out).keys).toHaveLength(2);
});
