package main

import (
	"context"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

type franzClient struct{ brokers []string }

func (c franzClient) connect(options ...kgo.Opt) (*kgo.Client, error) {
	common := []kgo.Opt{kgo.SeedBrokers(c.brokers...), kgo.MetadataMinAge(200 * time.Millisecond)}
	return kgo.NewClient(append(common, options...)...)
}

func (c franzClient) produce(topic, codec string) error {
	codecs := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "lz4": kgo.Lz4Compression(),
		"snappy": kgo.SnappyCompression(), "zstd": kgo.ZstdCompression(),
	}
	producer, err := c.connect(kgo.ProducerBatchCompression(codecs[codec]))
	if err != nil {
		return err
	}
	defer producer.Close()
	var answers kgo.FirstErrPromise
	for key, value := range input() {
		record := &kgo.Record{Topic: topic, Key: key, Value: value}
		producer.Produce(context.Background(), record, answers.Promise())
	}
	return answers.Err()
}

func (c franzClient) consume(ctx context.Context, topic string) error {
	return c.printUntilStopped(ctx, kgo.ConsumeTopics(topic))
}

func (c franzClient) consumeInGroup(ctx context.Context, topic, group, protocol string) error {
	options := []kgo.Opt{
		kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group), kgo.FetchMaxWait(200 * time.Millisecond),
		kgo.HeartbeatInterval(200 * time.Millisecond), kgo.AutoCommitInterval(200 * time.Millisecond),
	}
	if protocol == "consumer" {
		options = append(options, kgo.ServerSideBalancer())
	}
	return c.printUntilStopped(ctx, options...)
}

func (c franzClient) printUntilStopped(ctx context.Context, options ...kgo.Opt) error {
	consumer, err := c.connect(options...)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for ctx.Err() == nil {
		fetches := consumer.PollFetches(ctx)
		fetches.EachError(func(_ string, partition int32, err error) { log.Println(partition, err) })
		fetches.EachRecord(func(r *kgo.Record) { printRecord(r.Partition, r.Offset, r.Key, r.Value) })
	}
	return nil
}
