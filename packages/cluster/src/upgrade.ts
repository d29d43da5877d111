import { FORMAT_VERSION } from "@statekeel/schemas";
import { type Member, offers, ROLES, type Role } from "./member.ts";

/**
 * While the format changes, the processes of two formats run side by side, and only one set serves.
 *
 * - `standby`: an older set still does. This process builds its views, and forwards its requests.
 * - `serving`: its writers raise the store's format, if that is still to do.
 * - `superseded`: a newer set does. This process forwards its requests until it is replaced.
 */
export type Phase = "standby" | "serving" | "superseded";

/** The APIs of another format that can answer requests now. One that is stopping still can, but is the last choice. */
export function forwardingTargets(members: readonly Member[], phase: Phase): Member[] {
  const others = members.filter(
    ({ serving, format }) => serving && (phase === "standby" ? format < FORMAT_VERSION : format > FORMAT_VERSION),
  );
  const able = others.filter(
    (api) =>
      api.roles.includes("api") &&
      ROLES.every((role) => api.roles.includes(role) || others.some((other) => offers(other, role))),
  );
  const staying = able.filter(({ withdrawn }) => !withdrawn);
  return staying.length > 0 ? staying : able;
}

/** What a process on standby has learnt from the log and its views. */
export interface Evidence {
  /** The store already has this process's format. */
  raised: boolean;
  /** The views of this format have reached the log's end. */
  caughtUp: boolean;
}

/**
 * Raising the format cannot be undone, and ends whatever the older processes have in hand. So it waits until
 * the newer ones can serve, and the older ones have lost a role. One that has only withdrawn may be back.
 * `settled` says that no process can be missing merely because Redis or that process had a pause.
 */
export function nextPhase(
  phase: Phase,
  members: readonly Member[],
  { raised, caughtUp }: Evidence,
  settled: boolean,
): Phase {
  const serving = members.filter((member) => member.serving);
  if (serving.some(({ format }) => format > FORMAT_VERSION)) return "superseded";
  if (phase !== "standby") return phase;
  if (raised || serving.some(({ format }) => format === FORMAT_VERSION)) return "serving";
  const olderCanServe = ROLES.every((role) => serving.some(({ roles }) => roles.includes(role)));
  const hasApi = members.some((member) => member.format === FORMAT_VERSION && offers(member, "api"));
  return caughtUp && settled && hasApi && !olderCanServe ? "serving" : phase;
}

/** Why a rollout must not yet stop the next older process that has these roles, if there is a reason. */
export function rolloutBlocker(members: readonly Member[], roles: readonly Role[]): string | undefined {
  const count = (role: Role): number =>
    members.filter((member) => member.format < FORMAT_VERSION && offers(member, role)).length;
  const last = roles.find((role) => count(role) < 2);
  return last && !roles.includes("api") && count("api") > 0
    ? `every API must be upgraded before the last ${last}`
    : undefined;
}
