"""The console of a secured cluster."""

from harness.logins import ADMIN, require_logins
from harness.web import Web


def test_the_console_works_after_a_login(page, new_cluster):
    cluster = new_cluster(brokers=1, start=False)
    require_logins(cluster)
    cluster.start()
    cluster.client.create_topic("orders")
    url = Web(cluster[1]).url
    page.browser.get(url.replace("://", f"://{ADMIN.user}:{ADMIN.password}@"))
    page.wait_text(".verdict", "Healthy")
    page.open(cluster[1], "topics")  # The browser now sends the password by itself.
    page.wait_text("tbody tr", "orders")
