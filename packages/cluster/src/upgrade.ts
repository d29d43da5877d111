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

/**
 * Raising the format cannot be undone, and ends whatever the older processes have in hand. So it waits until
 * they can no longer serve, and the newer ones can.
 */
export function nextPhase(phase: Phase, members: readonly Member[], caughtUp: boolean): Phase {
  const serving = members.filter((member) => member.serving);
  if (serving.some(({ format }) => format > FORMAT_VERSION)) return "superseded";
  if (phase !== "standby") return phase;
  if (serving.length === 0 || serving.some(({ format }) => format === FORMAT_VERSION)) return "serving";
  return caughtUp && hasOwnApi(members) && forwardingTargets(members, phase).length === 0 ? "serving" : phase;
}

const hasOwnApi = (members: readonly Member[]): boolean =>
  members.some((member) => member.format === FORMAT_VERSION && offers(member, "api"));

/** Why an operator must not yet stop the next older process that has these roles, if there is a reason. */
export function upgradeBlocker(members: readonly Member[], roles: readonly Role[]): string | undefined {
  const older = members.filter(({ format }) => format < FORMAT_VERSION);
  const last = roles.find((role) => older.filter((member) => offers(member, role)).length < 2);
  return last && !hasOwnApi(members) ? `upgrade an API before the last ${last} of the older format` : undefined;
}
