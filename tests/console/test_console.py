import pytest
from confluent_kafka import Consumer
from selenium.webdriver import Keys

from harness import wait_for, wait_until_equal
from harness.ports import Port
from harness.scenes import numbered, wait_successor
from harness.transactions import new_producer
from harness.web import Web
from harness.writer import Writer

MARKUP = '<img src=x onerror="document.title=1">&amp;/..'


def test_a_stalled_follower_visibly_holds_the_high_watermark(page, new_trio):
    cluster = new_trio()
    cluster.client.produce("t", numbered(0, 40))
    page.open(cluster[2], "topics/t/0")
    page.wait_text(".verdict", "Every replica is in sync")

    cluster[3].freeze()
    cluster.client.produce("t", numbered(40, 70), acks=1)
    page.wait_text(".verdict", "held at 40 by broker 3")
    assert page.texts(".replica .end b") == ["70", "70", "40"]
    assert page.texts(".watermark") == ["High watermark 40"]

    def line_meets_the_stalled_log():
        line = page.box(".watermark")["left"]
        stalled, leader = (page.box(f'[data-broker="{i}"] .waiting')["right"] for i in (3, 1))
        return abs(line - stalled) < 4 and leader > line + 100

    wait_for(line_meets_the_stalled_log, "the watermark to be drawn at the shortest log's end")
    page.photograph("held")

    cluster.kill(3)
    page.wait_text(".watermark", "High watermark 70")
    page.wait_text('[data-broker="3"]', "down: its broker is not running")
    page.wait_text(".timeline", "Broker 3 left the ISR")
    page.emulate(width=1180, height=860, scheme="dark")
    page.photograph("out-of-sync")

    cluster.start(3)
    page.wait_text(".verdict", "Every replica is in sync")
    cluster.kill(1)
    successor = wait_successor(cluster, "t", 1)
    page.wait_text(".timeline", f"Broker {successor} was elected leader")
    page.wait_text(f'[data-broker="{successor}"] .badge', "Leader")


def test_the_front_page_shows_brokers_and_throughput(page, shared, topic):
    page.open(shared[1])
    page.wait_text(".verdict", "Healthy")
    assert [row.split()[:2] for row in page.texts("tbody tr")] == [[i, "Up"] for i in "123"]
    with Writer(shared.client, topic, padding=1000):
        wait_for(lambda: page.texts(".tiles dd")[-1] not in ("0", "\u2013"), "a rate of records")
        page.photograph("cluster")
    loaded = page.run("return performance.getEntriesByType('resource').map(r => r.name)")
    assert {name.startswith(Web(shared[1]).url) for name in loaded} == {True}


def test_group_names_and_client_ids_stay_text(page, shared, topic):
    shared.client.produce(topic, numbered(0, 9))
    settings = {"group.id": MARKUP, "client.id": f"client{MARKUP}", "enable.auto.commit": False}
    settings |= {"bootstrap.servers": shared.bootstrap, "auto.offset.reset": "earliest"}
    consumer = Consumer(settings)
    try:
        consumer.subscribe([topic])
        first = wait_for(lambda: consumer.poll(0.1), "a record")
        consumer.commit(first, asynchronous=False)
        page.open(shared[1], "groups")
        page.wait_text("tbody a", MARKUP)
        page.tab_to(MARKUP)
        page.press(Keys.ENTER)
        page.wait_text("td", f"client{MARKUP}")
        assert page.texts(".tiles dd")[:2] == ["8", "1"]
        assert page.texts("main img") == []
        page.photograph("group")
    finally:
        consumer.close()


def test_an_open_transaction_is_listed_and_holds_the_last_stable_offset(page, shared, topic):
    shared.client.produce(topic, numbered(0, 20))
    producer = new_producer(shared.client, MARKUP)
    producer.send(topic, b"undecided")
    shared.client.produce(topic, numbered(21, 35))
    page.open(shared[2], "transactions")
    page.wait_text("td", MARKUP)
    assert page.texts("main img") == []
    page.photograph("transactions")

    page.tab_to(f"{topic}/0")
    page.press(Keys.ENTER)
    page.wait_text(".stable", "Last stable offset 20")
    page.wait_text("#unstable", "by 1 open transaction, so read_committed consumers wait for 15")
    bar = page.box('[data-broker="1"] .unstable')
    assert abs(page.box(".stable")["left"] - bar["left"]) < 4
    assert abs(page.box(".watermark")["left"] - bar["right"]) < 4 < bar["width"]
    page.photograph("last-stable-offset")
    page.emulate(width=380, height=800, scheme="dark")
    page.photograph("phone-last-stable-offset")
    assert page.run("return document.documentElement.scrollWidth") <= 380

    assert producer.end(commit=True) == 0
    page.wait_text(".stable", "Last stable offset 36")
    page.wait_text("#unstable", "No transaction holds")
    page.open(shared[2], "transactions")
    page.wait_text(".card", "No transaction is open")


def test_the_keyboard_reaches_a_partition_and_keeps_its_place(page, shared, topic):
    page.open(shared[1])
    page.wait_text(".verdict", "Healthy")
    page.tab_to("Topics")
    page.press(Keys.ENTER)
    page.wait_text("tbody a", topic)
    page.press("/", topic)
    wait_until_equal(lambda: page.texts("tbody a"), [topic], "the rows")
    page.tab_to(topic)
    shared.client.produce(topic, [bytes(50_000)])
    page.wait_text("tbody td:last-child", "KiB")
    page.press(Keys.ENTER)
    page.wait_text("tbody a", "Partition 0")
    page.tab_to("Partition 0")
    page.press(Keys.ENTER)
    page.wait_text(".watermark", "High watermark 1")


def test_a_broker_that_is_silent_but_not_yet_fenced_is_no_health(page, new_trio):
    cluster = new_trio()
    page.open(cluster[1])
    page.wait_text(".verdict", "Healthy")
    cluster[3].freeze()
    page.wait_text(".verdict", "Serving, but degraded. Broker 3 not answering.")
    cluster.kill(3)


def test_the_theme_follows_the_system_until_the_user_chooses(page, new_cluster):
    def is_dark():
        colour = page.run("return getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").partition(",")[0]) < 128

    page.open(new_cluster(brokers=1)[1])
    assert not is_dark()
    page.emulate(width=1180, height=860, scheme="dark")
    assert is_dark()
    page.wait_text("#theme", "Light theme")
    page.tab_to("Light theme")
    page.press(Keys.ENTER)
    page.browser.refresh()
    page.wait_text("#theme", "Dark theme")
    assert not is_dark()


def test_a_browser_that_blocks_site_data_gets_the_console_and_its_themes(page, shared):
    send = page.browser.execute_cdp_cmd
    block = "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException() }})"
    script = send("Page.addScriptToEvaluateOnNewDocument", {"source": block})
    try:
        page.open(shared[1])
        page.wait_text(".verdict", "Healthy")
        page.tab_to("Dark theme")
        page.press(Keys.ENTER)
        page.wait_text("#theme", "Light theme")
    finally:
        send("Page.removeScriptToEvaluateOnNewDocument", script)


@pytest.mark.parametrize(
    "route", ["", "topics", "topics/{}", "topics/{}/0", "groups", "transactions"]
)
def test_no_page_is_wider_than_a_phone(page, shared, topic, route):
    page.emulate(width=380, height=800, scheme="dark")
    page.open(shared[1], route.format(topic))
    wait_for(lambda: page.texts(".card"), "the page")
    page.photograph(f"phone-{len(route)}")
    assert page.run("return document.documentElement.scrollWidth") <= 380


def test_it_says_when_its_node_is_unreachable_and_recovers(page, new_cluster):
    port = Port()
    cluster = new_cluster({"http.listener": f"127.0.0.1:{port.number}"}, brokers=1)
    page.open(cluster[1])
    page.wait_text(".verdict", "Healthy")
    for stop, resume in [(cluster.kill, cluster.start), (cluster[1].freeze, cluster[1].thaw)]:
        stop()
        page.wait_text("#unreachable", "Node 1 at 127.0.0.1")
        page.photograph("unreachable")
        resume()
        wait_until_equal(lambda: page.texts("#unreachable"), [], "the alert")


def test_a_missing_topic_is_named(page, shared):
    page.open(shared[1], "topics/no-such-topic")
    page.wait_text(".verdict", "no-such-topic")


def test_ten_thousand_partitions_are_drawn_a_page_at_a_time(page, new_cluster):
    cluster = new_cluster(brokers=1)
    assert cluster.client.try_create_topic("wide", partitions=10_000).error_code == 0
    page.open(cluster[1], "topics/wide")
    page.wait_text(".pager", "of 10,000")
    assert len(page.texts("tbody tr")) == 50
    page.photograph("topic")
    page.tab_to("Next")
    page.press(Keys.ENTER)
    assert page.texts("tbody a")[0] == "Partition 50"
    page.press("/", "9999")
    assert page.texts("tbody a") == ["Partition 9999"]
