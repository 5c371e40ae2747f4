package main

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

type franzClient struct{ brokers []string }

func (c franzClient) with(options ...kgo.Opt) []kgo.Opt {
	if config := tlsConfig(); config != nil {
		options = append(options, kgo.DialTLSConfig(config), kgo.SASL(mechanism()))
	}
	return append(options, kgo.SeedBrokers(c.brokers...), kgo.MetadataMinAge(200*time.Millisecond))
}

func (c franzClient) connect(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(c.with(options...)...)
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
	return c.printUntilStopped(ctx, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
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

type franzTransactor struct {
	*kgo.GroupTransactSession
	topic string
}

func (c franzClient) transactor(topic, id string) (transactor, error) {
	session, err := kgo.NewGroupTransactSession(c.with(kgo.TransactionalID(id), kgo.ConsumerGroup(id))...)
	return franzTransactor{session, topic}, err
}

func (t franzTransactor) begin() error { return t.Begin() }

func (t franzTransactor) send(key, value []byte) error {
	record := &kgo.Record{Topic: t.topic, Key: key, Value: value}
	return t.ProduceSync(context.Background(), record).FirstErr()
}

// franz-go commits only what it has read, as a member of the group.
func (t franzTransactor) sendOffset(offset int64) error {
	t.Client().AddConsumeTopics(t.topic + "-in")
	for {
		fetches := t.PollRecords(context.Background(), 1)
		if err := fetches.Err(); err != nil || fetches.Records()[0].Offset+1 == offset {
			return err
		}
	}
}

func (t franzTransactor) end(commit bool) error {
	committed, err := t.End(context.Background(), kgo.TransactionEndTry(commit))
	if err == nil && committed != commit {
		return errors.New("the commit became an abort")
	}
	return err
}
