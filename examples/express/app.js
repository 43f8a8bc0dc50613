import { promisify } from "node:util";
import express from "express";
import session from "express-session";
import { HoldfastStore } from "./holdfast-store.js";

const { HOLDFAST_URL = "http://localhost:7200", HOLDFAST_API_KEY, COOKIE_SECRET } = process.env;
const { HOST = "127.0.0.1", PORT = "3000" } = process.env;
if (!COOKIE_SECRET) throw new Error("Set COOKIE_SECRET, which signs the session cookie");

/** @param {express.Request} request @returns {Record<string, any>} */
const attributes = (request) => request.session;

const app = express();
app.use(
  session({
    store: new HoldfastStore({
      url: HOLDFAST_URL,
      apiKey: HOLDFAST_API_KEY,
      principalAttribute: "user",
    }),
    secret: COOKIE_SECRET,
    resave: false,
    saveUninitialized: false,
    cookie: { sameSite: "lax" },
  }),
);
app.use(express.text({ type: "*/*" }));

// A real app checks a password here. The new id defeats a cookie that was planted before login.
app.post("/login/:user", async (request, response) => {
  await promisify(request.session.regenerate).call(request.session);
  attributes(request).user = request.params.user;
  await promisify(request.session.save).call(request.session);
  response.sendStatus(204);
});

app.post("/logout", async (request, response) => {
  await promisify(request.session.destroy).call(request.session);
  response.clearCookie("connect.sid").sendStatus(204);
});

app.use((request, response, next) => {
  if (attributes(request).user) next();
  else response.sendStatus(401);
});

app.get("/me", (request, response) => {
  const { user, theme, language } = attributes(request);
  response.json({ user, theme, language });
});

for (const setting of ["theme", "language"]) {
  app.put(`/${setting}`, async (request, response) => {
    attributes(request)[setting] = request.body?.trim();
    // Left to express-session, the save would come after the status, too late to report a failure.
    await promisify(request.session.save).call(request.session);
    response.sendStatus(204);
  });
}

app.listen(Number(PORT), HOST, (error) => {
  if (error) throw error;
  console.log(`listening on ${HOST}:${PORT}`);
});
