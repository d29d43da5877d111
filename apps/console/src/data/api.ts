import { Signal } from "@preact/signals";
import { parseJson, stringifyJson } from "@statekeel/client/json";
import type { Inputs, OperationName, Outputs } from "@statekeel/client/operations";

/** It lasts as long as the tab, and is never part of a link. */
const STORED_TOKEN = "statekeel-token";

export const session = new Signal({ token: sessionStorage.getItem(STORED_TOKEN) ?? "", unauthorized: false });

export function setToken(token: string): void {
  sessionStorage.setItem(STORED_TOKEN, token);
  session.value = { token, unauthorized: false };
}

export class ApiError extends Error {
  constructor(
    readonly code: string,
    detail: string,
  ) {
    super(detail);
  }
}

export async function request(
  path: string,
  init: RequestInit & { headers?: Record<string, string> },
): Promise<Response> {
  const { token } = session.value;
  const headers = { ...init.headers, ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`/v1/${path}`, { ...init, headers }).catch(() => {
    throw new ApiError(
      "network",
      "The store does not answer. Check that it is running, and that you can reach it.",
    );
  });
  if (response.ok) return response;
  if (response.status === 401 && session.value.token === token) session.value = { token, unauthorized: true };
  const { code = "unavailable", detail = `A proxy answered with status ${response.status}.` } = await response
    .json()
    .catch(() => ({}));
  throw new ApiError(code, detail);
}

function post(name: OperationName, input: object, signal: AbortSignal): Promise<Response> {
  return request(name, { method: "POST", body: stringifyJson(input), signal });
}

export async function call<Name extends OperationName>(
  name: Name,
  input: Inputs[Name],
  signal: AbortSignal,
): Promise<Outputs[Name]> {
  return parseJson(await (await post(name, input, signal)).text()) as Outputs[Name];
}

/** A record's exact text, or null if it is absent. */
export async function getText<Name extends "state.get" | "tasks.get">(
  name: Name,
  input: Inputs[Name],
  signal: AbortSignal,
): Promise<{ text: string; revision: string } | null> {
  try {
    const response = await post(name, input, signal);
    return {
      text: await response.text(),
      revision: response.headers.get("etag")?.replace(/^(W\/)?"|"$/g, "") ?? "",
    };
  } catch (error) {
    if (error instanceof ApiError && error.code === "absent") return null;
    throw error;
  }
}
