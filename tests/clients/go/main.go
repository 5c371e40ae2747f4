// Drives franz-go or sarama, as the first argument says. The commands are described in drivers.py.
package main

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"log"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
)

type client interface {
	produce(topic, codec string) error
	consume(ctx context.Context, topic string) error
	consumeInGroup(ctx context.Context, topic, group, protocol string) error
	transactor(topic, id string) (transactor, error)
}

type transactor interface {
	begin() error
	send(key, value []byte) error
	sendOffset(offset int64) error
	end(commit bool) error
}

// input yields the key and value of each line of standard input.
func input() iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			key, value, _ := strings.Cut(lines.Text(), " ")
			if !yield([]byte(key), []byte(value)) {
				return
			}
		}
	}
}

func printRecord(partition int32, offset int64, key, value []byte) {
	fmt.Printf("%d %d %s %s\n", partition, offset, key, value)
}

func obey(t transactor, step, argument string) error {
	switch step {
	case "send":
		key, value, _ := strings.Cut(argument, " ")
		return t.send([]byte(key), []byte(value))
	case "offset":
		offset, err := strconv.ParseInt(argument, 10, 64)
		if err != nil {
			return err
		}
		return t.sendOffset(offset)
	}
	return t.end(step == "commit")
}

func transact(c client, topic, id string) error {
	t, err := c.transactor(topic, id)
	if err != nil {
		return err
	}
	isOpen := false
	for step, argument := range input() {
		if !isOpen {
			if err := t.begin(); err != nil {
				return err
			}
		}
		isOpen = len(argument) > 0
		if err := obey(t, string(step), string(argument)); err != nil {
			return err
		}
	}
	return nil
}

func run(c client, command string, args []string) error {
	if command == "produce" {
		return c.produce(args[0], args[1])
	}
	if command == "transact" {
		return transact(c, args[0], args[1])
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if command == "consume" {
		return c.consume(ctx, args[0])
	}
	return c.consumeInGroup(ctx, args[0], args[1], args[2])
}

func main() {
	brokers := strings.Split(os.Args[3], ",")
	clients := map[string]client{"franz-go": franzClient{brokers}, "sarama": saramaClient{brokers}}
	if err := run(clients[os.Args[1]], os.Args[2], os.Args[4:]); err != nil {
		log.Fatal(err)
	}
}
