"""An ASGI app that adds items, and a Playwright robot that enters them into that app's pages."""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest
import urllib3
import uvicorn
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.routing import Route

from tests.support.needs import CHROMIUM_FLAGS, find_chromium
from worktray import aio

pytestmark = [pytest.mark.anyio, pytest.mark.on("sqlite")]


@pytest.fixture
async def shop(url):
    @asynccontextmanager
    async def lifespan(app):
        async with aio.connect(url) as tray:
            yield {"invoices": await tray.create_queue("invoices")}

    async def order(request):
        item = await request.state.invoices.add(await request.json())
        return JSONResponse({"number": item.number})

    async def log_in(request):
        app.state.logins += 1
        response = RedirectResponse("/")
        response.set_cookie("user", "robot")
        return response

    async def form(request):
        if "user" not in request.cookies:
            return HTMLResponse('<a href="/login">Log in</a>')
        amount = request.query_params.get("amount", "")
        return HTMLResponse(f"<form><input name=amount><button>Book</button></form><p>Booked {amount}</p>")

    routes = [Route("/orders", order, methods=["POST"]), Route("/login", log_in), Route("/", form)]
    app = Starlette(routes=routes, lifespan=lifespan)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app.state.url, app.state.logins = f"http://127.0.0.1:{listener.getsockname()[1]}", 0
        serving = asyncio.create_task(server.serve([listener]))
        yield app.state
        server.should_exit = True
        await serving


async def test_an_endpoint_adds_items(shop, queue):
    orders = (asyncio.to_thread(urllib3.request, "POST", f"{shop.url}/orders", json=amount) for amount in range(1, 11))
    numbers = [answer.json()["number"] for answer in await asyncio.gather(*orders)]
    assert {item.number: item.payload for item in queue.scan()} == dict(zip(numbers, range(1, 11), strict=True))


async def test_a_playwright_robot_logs_in_once(shop, queue):
    program = find_chromium()
    from playwright.async_api import async_playwright

    @asynccontextmanager
    async def portal():
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
            page = await browser.new_page()
            await page.goto(shop.url)
            await page.get_by_text("Log in").click()
            yield page
            await browser.close()

    async def book(item, page):
        await page.fill("input", str(item.payload))
        await page.get_by_role("button").click()
        await page.wait_for_url(f"**/?amount={item.payload}")
        return await page.inner_text("p")

    queue.add_many({"payload": amount} for amount in (10, 20, 30))
    await asyncio.to_thread(queue.process, book, session=portal)
    assert ([item.result for item in queue.scan()], shop.logins) == (["Booked 10", "Booked 20", "Booked 30"], 1)
