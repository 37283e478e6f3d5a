const root = document.querySelector("header").dataset.root;
const place = document.querySelector("#swagger-ui");
const FORM = "multipart/form-data", MOST_SHOWN = 100_000;

// A raw body and a plan in the query are for programs. Here they would be a second, empty place for a plan.
function withOnePlan(text) {
  const spec = JSON.parse(text);
  for (const route of Object.values(spec.paths).flatMap(Object.values)) {
    if (!route.requestBody?.content[FORM]?.schema.properties.plan) continue;
    delete route.requestBody.content["application/octet-stream"];
    route.parameters = route.parameters.filter(parameter => parameter.name !== "plan");
  }
  return JSON.stringify(spec);
}

// Swagger would show a report as its source, and freeze while it colours a long answer.
function asDownload(answer) {
  const url = new URL(answer.url, location);
  if (url.pathname === place.dataset.url) return Object.assign(answer, {text: withOnePlan(answer.text)});
  const type = String(answer.headers["content-type"]), isPage = type.startsWith("text/html");
  if (!answer.ok || answer.headers["content-disposition"] || !(isPage || answer.text?.length > MOST_SHOWN)) return answer;
  const name = `${url.pathname.split("/").pop()}.${isPage ? "html" : type.includes("json") ? "json" : "txt"}`;
  answer.headers["content-disposition"] = `attachment; filename="${name}"`;
  answer.text = answer.data = new Blob([answer.text], {type});
  delete answer.body;
  delete answer.obj;
  return answer;
}

// The Authorize button is the same sign-in as that of the pages.
async function send(path, fields) {
  const answer = await fetch(root + path, {method: "POST", body: new URLSearchParams(fields), redirect: "manual"});
  if (answer.type === "opaqueredirect") location.reload();
}
const signIn = () => ({statePlugins: {auth: {wrapActions: {
  authorize: original => given => { original(given); send("/sign-in", {key: given.key.value}); },
}}}});

// As for any caller, a file that is sent to /batch comes back as CSV unless another type is chosen.
addEventListener("change", ({target}) => {
  const route = target.closest(".body-param-content-type") && target.closest(".opblock");
  if (!route?.querySelector("[data-path$='/batch']")) return;
  const accept = route.querySelector(".response-control-media-type--accept-controller select");
  accept.value = target.value === "application/json" ? target.value : "text/csv";
  accept.dispatchEvent(new Event("change", {bubbles: true}));
});

// On the way from JSON to a file, Swagger would put the example back over a plan that was edited.
addEventListener("change", ({target}) => {
  const route = target.value === FORM && target.closest(".opblock");
  const typed = route && route.querySelector("textarea")?.value;
  if (!typed) return;
  let plan = typed;  // if it is no JSON, the service says what is wrong with it
  try {
    plan = JSON.stringify({...JSON.parse(typed), records: undefined}, null, 2);
  } catch {}
  setTimeout(() => {
    const box = route.querySelector("[data-property-name=plan] textarea");
    if (!box) return;
    Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value").set.call(box, plan);  // React hides this setter
    box.dispatchEvent(new Event("input", {bubbles: true}));
  });
}, {capture: true});

SwaggerUIBundle({
  url: place.dataset.url,
  domNode: place,
  deepLinking: true,
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  plugins: [signIn],
  responseInterceptor: asDownload,
});
