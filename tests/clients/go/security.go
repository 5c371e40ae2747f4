package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log"
	"os"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

var user, password = os.Getenv("DRIVER_USER"), os.Getenv("DRIVER_PASSWORD")

// tlsConfig is nil unless the driver is to use SASL_SSL.
func tlsConfig() *tls.Config {
	path, isSet := os.LookupEnv("DRIVER_CA")
	if !isSet {
		return nil
	}
	trusted, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(trusted)
	return &tls.Config{RootCAs: roots}
}

func mechanism() sasl.Mechanism {
	switch os.Getenv("DRIVER_MECHANISM") {
	case "SCRAM-SHA-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism()
}

// scramClient lends franz-go's SCRAM to sarama, which has none of its own.
type scramClient struct {
	session sasl.Session
	done    bool
}

func (c *scramClient) Begin(_, _, _ string) error { return nil }
func (c *scramClient) Done() bool                 { return c.done }

func (c *scramClient) Step(challenge string) (string, error) {
	var reply []byte
	var err error
	if c.session == nil {
		c.session, reply, err = mechanism().Authenticate(context.Background(), "")
	} else {
		c.done, reply, err = c.session.Challenge([]byte(challenge))
	}
	return string(reply), err
}

func secureSarama(config *sarama.Config) {
	if config.Net.TLS.Config = tlsConfig(); config.Net.TLS.Config == nil {
		return
	}
	config.Net.TLS.Enable = true
	login := &config.Net.SASL
	login.Enable, login.User, login.Password = true, user, password
	login.Mechanism = sarama.SASLMechanism(mechanism().Name())
	login.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{} }
}
