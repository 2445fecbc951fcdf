package demo

import (
	"fmt"
	"slices"
	"strings"
)

type message struct {
	TS       string `json:"ts"`
	Channel  string `json:"channel"`
	From     string `json:"from"`
	Text     string `json:"text"`
	ThreadTS string `json:"thread_ts,omitempty"`
}

type channelName struct {
	Channel string `json:"channel" jsonschema:"the channel's name, such as releases"`
}

type newMessage struct {
	channelName
	Text     string `json:"text"`
	ThreadTS string `json:"thread_ts,omitempty" jsonschema:"the ts of the message to reply to"`
}

var channels = []string{"releases", "support", "alerts"}

func (c channelName) known() (string, error) {
	if name := strings.TrimPrefix(c.Channel, "#"); slices.Contains(channels, name) {
		return name, nil
	}
	return "", fmt.Errorf("there is no channel %s", c.Channel)
}

func addChat(s *upstream) {
	var messages []*message
	post := func(m message) *message {
		m.TS = fmt.Sprintf("%d.%06d", 1772400000+len(messages)*900, 100*(len(messages)+1))
		messages = append(messages, &m)
		return &m
	}
	for n := 1; n <= 12; n++ {
		post(message{Channel: "releases", From: "deploy-bot", Text: fmt.Sprintf("Released %s 2.%d to production.", pick(areas, n), n)})
		post(message{Channel: "support", From: "help-desk", Text: fmt.Sprintf("%s says that %s %s.", pick(companies, n*5), pick(areas, n), pick(faults, n))})
		post(message{Channel: "alerts", From: "monitor", Text: fmt.Sprintf("%s: %s p95 latency is %d ms.", pick([]string{"ERROR", "WARN", "WARN"}, n), pick(areas, n), 400+n*83%700)})
	}
	addTool(s, reads, "list_channels", "List the chat channels.", nil, func(struct{}) (any, error) { return channels, nil })
	addTool(s, reads, "list_messages", "List a channel's messages, the oldest first.", nil, func(in channelName) (any, error) {
		channel, err := in.known()
		return where(messages, func(m *message) bool { return m.Channel == channel }), err
	})
	addTool(s, writes, "post_message", "Post a message to a channel, or reply in a thread.", nil, func(in newMessage) (any, error) {
		channel, err := in.known()
		if err != nil {
			return nil, err
		}
		return post(message{Channel: channel, From: "agent", Text: in.Text, ThreadTS: in.ThreadTS}), nil
	})
}
