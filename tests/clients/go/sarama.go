package main

import (
	"context"
	"log"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

type saramaClient struct{ brokers []string }

func saramaConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Version = sarama.MaxVersion
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = 200 * time.Millisecond
	config.Consumer.Group.Heartbeat.Interval = 200 * time.Millisecond
	config.Consumer.Group.Rebalance.Retry.Backoff = 200 * time.Millisecond
	config.Consumer.Retry.Backoff = 200 * time.Millisecond
	secureSarama(config)
	return config
}

func saramaProducerConfig() *sarama.Config {
	config := saramaConfig()
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Idempotent = true
	config.Producer.Retry.Max = 100
	config.Net.MaxOpenRequests = 1
	return config
}

func (c saramaClient) produce(topic, codec string) error {
	config := saramaProducerConfig()
	if err := config.Producer.Compression.UnmarshalText([]byte(codec)); err != nil {
		return err
	}
	config.Producer.Return.Successes = true
	producer, err := sarama.NewAsyncProducer(c.brokers, config)
	if err != nil {
		return err
	}
	var unanswered sync.WaitGroup
	go func() {
		for range producer.Successes() {
			unanswered.Done()
		}
	}()
	go func() {
		for key, value := range input() {
			unanswered.Add(1)
			producer.Input() <- &sarama.ProducerMessage{
				Topic: topic, Key: sarama.ByteEncoder(key), Value: sarama.ByteEncoder(value),
			}
		}
		unanswered.Wait() // A producer that is closing fails some of its own retries.
		producer.AsyncClose()
	}()
	for failure := range producer.Errors() {
		return failure
	}
	return nil
}

func (c saramaClient) consume(ctx context.Context, topic string) error {
	config := saramaConfig()
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	consumer, err := sarama.NewConsumer(c.brokers, config)
	if err != nil {
		return err
	}
	partitions, err := consumer.Partitions(topic)
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		reader, err := consumer.ConsumePartition(topic, partition, sarama.OffsetOldest)
		if err != nil {
			return err
		}
		go func() {
			for m := range reader.Messages() {
				printRecord(m.Partition, m.Offset, m.Key, m.Value)
			}
		}()
	}
	<-ctx.Done()
	return nil
}

type printingHandler struct{}

func (printingHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (printingHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (printingHandler) ConsumeClaim(s sarama.ConsumerGroupSession, c sarama.ConsumerGroupClaim) error {
	for m := range c.Messages() {
		printRecord(m.Partition, m.Offset, m.Key, m.Value)
		s.MarkMessage(m, "")
	}
	return nil
}

func (c saramaClient) consumeInGroup(ctx context.Context, topic, group, _ string) error {
	member, err := sarama.NewConsumerGroup(c.brokers, group, saramaConfig())
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		if err := member.Consume(ctx, []string{topic}, printingHandler{}); err != nil {
			log.Println(err)
		}
	}
	return member.Close()
}

type saramaTransactor struct {
	sarama.SyncProducer
	topic, id string
}

func (c saramaClient) transactor(topic, id string) (transactor, error) {
	config := saramaProducerConfig()
	config.Producer.Return.Successes = true
	config.Producer.Transaction.ID = id
	producer, err := sarama.NewSyncProducer(c.brokers, config)
	return saramaTransactor{producer, topic, id}, err
}

func (t saramaTransactor) begin() error { return t.BeginTxn() }

func (t saramaTransactor) send(key, value []byte) error {
	_, _, err := t.SendMessage(&sarama.ProducerMessage{
		Topic: t.topic, Key: sarama.ByteEncoder(key), Value: sarama.ByteEncoder(value),
	})
	return err
}

func (t saramaTransactor) sendOffset(offset int64) error {
	offsets := map[string][]*sarama.PartitionOffsetMetadata{t.topic + "-in": {{Offset: offset}}}
	return t.AddOffsetsToTxn(offsets, t.id)
}

func (t saramaTransactor) end(commit bool) error {
	if commit {
		return t.CommitTxn()
	}
	return t.AbortTxn()
}
