"""Swagger UI, served with no help from the internet."""

from fastapi import FastAPI, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from starlette.routing import Route

from solvent.api.dependencies import link

# Left alone, it fetches the document once, with no key, and so would never show a model's routes.
_RELOAD_WITH_THE_KEY = """<script>
let shownFor;
ui.getStore().subscribe(async () => {
  const key = ui.authSelectors.authorized()?.getIn(["key", "value"]);
  if (key === shownFor) return;
  shownFor = key;
  const headers = key ? {Authorization: `Bearer ${key}`} : {};
  const answer = await fetch(ui.getConfigs().url, {headers});
  ui.specActions.updateSpec(await answer.text());
});
</script>"""


async def _page(request: Request) -> HTMLResponse:
    files = link(request, "/static-offline-docs")
    page = get_swagger_ui_html(
        title="Solvent",
        openapi_url=link(request, "/openapi.json"),
        swagger_js_url=f"{files}/swagger-ui-bundle.js",
        swagger_css_url=f"{files}/swagger-ui.css",
        swagger_favicon_url=f"{files}/favicon.png",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    )
    return HTMLResponse(
        bytes(page.body).decode().replace("</body>", f"{_RELOAD_WITH_THE_KEY}</body>")
    )


def install(app: FastAPI) -> None:
    app.router.routes.insert(0, Route("/docs", _page, include_in_schema=False))
