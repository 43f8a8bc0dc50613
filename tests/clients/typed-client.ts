// Compiled against the types that openapi-typescript generates from the served openapi.yaml.
import createClient from "openapi-fetch";
import type { paths } from "./holdfast.js";

const client = createClient<paths>({ baseUrl: "http://localhost:7200" });
const path = { name: "reports/daily" };
const acquire = () =>
  client.POST("/v1/locks/{name}/leases", {
    params: { path, query: { ttl: "1m", label: "typed" } },
  });

const { data: lease } = await acquire();
if (typeof lease !== "object" || !("lease" in lease)) throw new Error("not granted");
const fence: number = lease.fence;

const refusal: string | undefined = (await acquire()).error?.code;
const { data: lock } = await client.GET("/v1/locks/{name}", { params: { path } });
const { response } = await client.DELETE("/v1/locks/{name}/leases/{id}", {
  params: { path: { ...path, id: lease.lease } },
});
console.log(refusal, lock?.holders[0].label, lock?.holders[0].fence === fence, response.status);

// Never called: it shows that the types are strict enough to catch a mistake.
export const misspelt = () =>
  // @ts-expect-error "sharde" is not a mode
  client.POST("/v1/locks/{name}/leases", { params: { path, query: { mode: "sharde" } } });
