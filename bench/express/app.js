// Sessions as a Node program keeps them without holdfast. Usage: node app.js PORT REDIS_URL
import { RedisStore } from "connect-redis";
import express from "express";
import session from "express-session";
import { createClient } from "redis";

const [port, url] = process.argv.slice(2);
const client = await createClient({ url }).connect();

const app = express();
app.disable("etag");
app.disable("x-powered-by");
app.use(
  session({
    store: new RedisStore({ client, ttl: 7200 }),
    secret: "benchmark",
    resave: false,
    saveUninitialized: false,
  }),
);
app.post("/session", express.json({ type: () => true }), (request, response) => {
  request.session.data = request.body.data;
  response.sendStatus(201);
});
app.get("/session", (request, response) => {
  response.json({ data: request.session.data });
});
app.listen(Number(port), "127.0.0.1");
