"""Every client on a cluster with TLS, logins and ACLs, all at once so that they share it."""

from drivers import DRIVERS, KCAT

from harness import wait_for
from harness.groups import QUICK_GROUPS
from harness.logins import (
    MECHANISMS,
    SHA_256,
    SHA_512,
    Login,
    allow,
    lock_down,
    store_user,
)
from harness.scenes import STEADY
from harness.waiting import wait_until_equal


def records(start, end):
    return [("key", str(i)) for i in range(start, end)]


def start_cluster(new_cluster, authority, settings):
    cluster = new_cluster(STEADY | QUICK_GROUPS | settings, start=False)
    lock_down(cluster, authority.issue("secured-node"))
    cluster.start()
    return cluster


def enrol(cluster, driver, mechanism):
    """A user and a topic of the driver's name, which only that user may use."""
    login = Login(driver.name, f"secret-of-{driver.name}", mechanism)
    allow(cluster.client, login.user, "TOPIC", driver.name)
    allow(cluster.client, login.user, "GROUP", "*")
    store_user(cluster.client, login.by(SHA_512 if mechanism == SHA_512 else SHA_256))
    topic_settings = {"min.insync.replicas": 2}
    cluster.client.create_topic(driver.name, assignment=[[1, 2, 3]], settings=topic_settings)
    return login


def test_every_client_writes_and_reads_through_a_failover(new_cluster, authority, run):
    cluster = start_cluster(new_cluster, authority, {})
    producers, consumers = {}, {}
    for number, driver in enumerate(DRIVERS):
        login = enrol(cluster, driver, MECHANISMS[1 + number % 2])
        produce = driver.command("produce", cluster.bootstrap, driver.name, "none")
        consume = driver.command("consume", cluster.bootstrap, driver.name)
        producers[driver.name] = run(driver.secured(produce, authority.root, login))
        consumers[driver.name] = run(driver.secured(consume, authority.root, login.by("PLAIN")))
        producers[driver.name].write(records(0, 1000))
    for driver, consumer in zip(DRIVERS, consumers.values(), strict=True):
        wait_for(consumer.lines, f"the first records of {driver}")

    for producer in producers.values():
        producer.write(records(1000, 2000))
    cluster.kill(1)
    for driver, producer in producers.items():
        producer.write(records(2000, 3000))
        assert producer.finish() == 0, driver
    for driver, consumer in zip(DRIVERS, consumers.values(), strict=True):
        stored = [value.decode() for value in cluster.client.values(driver.name)]
        written = [value for _, value in records(0, 3000)]
        assert stored == written if driver.idempotent else set(stored) == set(written), driver
        wait_until_equal(lambda c=consumer: len(c.lines()), len(stored), f"what {driver} read")


def test_clients_renew_their_sessions(new_cluster, authority, run):
    """kcat's librdkafka is too old to, and connects again when its session has ended."""
    settings = {"connections.max.reauth.ms": 2000, "logger.level": "debug"}
    cluster = start_cluster(new_cluster, authority, settings)
    consumers = {}
    for number, driver in enumerate(DRIVERS):
        login = enrol(cluster, driver, MECHANISMS[number % 3])
        consume = driver.command("consume", cluster.bootstrap, driver.name)
        consumers[driver.name] = run(driver.secured(consume, authority.root, login))
    for driver, consumer in zip(DRIVERS, consumers.values(), strict=True):
        event = "session had ended" if driver is KCAT else "renewed a session"
        cluster[1].wait_for_log(f'{event} .*principal="User:{driver}"')
        cluster.client.produce(driver.name, [b"after"])
        wait_until_equal(
            lambda c=consumer: [one.value for one in c.lines()], ["after"], driver.name
        )
