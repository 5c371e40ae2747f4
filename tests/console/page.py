"""The console in a browser. Pictures go to build/screenshots."""

from selenium.webdriver import ActionChains

from harness import wait_for
from harness.paths import BUILD
from harness.waiting import NotYetError
from harness.web import Web


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, node, route=""):
        self.browser.get(f"{Web(node).url}#/{route}")

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def texts(self, selector):
        found = "[...document.querySelectorAll(arguments[0])]"
        return self.run(f"return {found}.filter(e => !e.hidden).map(e => e.innerText)", selector)

    def wait_text(self, selector, text):
        def shown():
            if not any(text in each for each in self.texts(selector)):
                raise NotYetError(repr(self.texts(selector)))
            return True

        wait_for(shown, f"{selector} to show {text!r}")

    def box(self, selector):
        script = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"
        return self.run(script, selector)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def tab_to(self, text):
        for _ in range(80):
            self.press("\t")
            if self.browser.switch_to.active_element.text == text:
                return
        raise AssertionError(f"Tab never reached {text!r}")

    def emulate(self, width, height, scheme):
        send = self.browser.execute_cdp_cmd
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        send("Emulation.setDeviceMetricsOverride", screen)
        media = [{"name": "prefers-color-scheme", "value": scheme}]
        send("Emulation.setEmulatedMedia", {"features": media})

    def photograph(self, name):
        (BUILD / "screenshots").mkdir(exist_ok=True)
        assert self.browser.save_screenshot(BUILD / "screenshots" / f"{name}.png")
