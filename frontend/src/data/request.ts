export type Parameters = Record<string, string | number | string[] | undefined>;

/** Relative, because only that survives --path_prefix and proxies. */
export function url(route: string, parameters: Parameters): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    for (const one of [value ?? []].flat()) query.append(name, String(one));
  }
  return `./${route}?${query}`;
}

export class Unreachable extends Error {}

export async function get<T>(address: string, signal?: AbortSignal): Promise<T> {
  const response = await fetch(address, { signal }).catch(() => {
    throw new Unreachable("TensorBoard does not answer. Is it still running?");
  });
  if (response.ok) return response.json();
  const reason = (await response.text()).slice(0, 300);
  throw new Error(`TensorBoard answered ${response.status}: ${reason}`);
}
