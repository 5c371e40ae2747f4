"""tidemark beside Apache Kafka, in one run (docs/benchmarks.md)."""
