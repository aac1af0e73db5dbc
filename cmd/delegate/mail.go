package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/supervisor"
)

// beatWhileWaiting shows a caller that would time a silent command out that we are alive.
func beatWhileWaiting(c *call) (stop func()) {
	return view.Repeat(15*time.Second, 15*time.Second, func(waited time.Duration) {
		fmt.Fprintf(c.stderr, "{\"heartbeat\":true,\"waited_s\":%.0f}\n", waited.Seconds())
	})
}

func inboxCommand(flags *pflag.FlagSet) func(*call) error {
	var o supervisor.InboxOptions
	var wait *contracts.Seconds
	timeFlag(flags, &wait, "wait", "wait for up to `TIME` for mail")
	types := flags.StringArray("types", nil, "only these `TYPES` end a wait, separated by commas")
	flags.StringArrayVar(&o.Ack, "ack", nil, "first acknowledge the batch `DELIVERY_ID`")
	flags.BoolVar(&o.Peek, "peek", false, "show the next batch without taking it")
	flags.BoolVar(&o.All, "all", false, "show all mail ever received, without taking any")
	return withService(func(c *call, service *supervisor.Service) error {
		defer beatWhileWaiting(c)()
		o.Types = supervisor.SplitNames(*types...)
		delivery, err := service.Inbox(c.ctx, append(c.args, "")[0], seconds(wait, 0), o)
		if err == nil {
			err = printJSON(c, delivery)
		}
		if err == nil && len(delivery.Messages) == 0 {
			return exit(contracts.ExitRunning)
		}
		return err
	})
}

// bodyFlags declares --body and --body-file; a command line holds only so much.
func bodyFlags(flags *pflag.FlagSet) func(*call) (string, error) {
	var body, file *string
	textFlag(flags, &body, "body", "", "the message, as `TEXT` of at most 256 KiB")
	textFlag(flags, &file, "body-file", "", "read it from `FILE`; - is stdin")
	return func(c *call) (string, error) {
		text, err := c.text("--body", body, file, contracts.MaxBodyBytes)
		return contracts.Value(text), err
	}
}

func sendCommand(flags *pflag.FlagSet) func(*call) error {
	id := flags.String("flow", "", "the flow's `ID`; a worker gives none")
	to := flags.String("to", contracts.Coordinator,
		"an `ADDRESS`: coordinator (the default), a task, a run id, @all, @idle, @HARNESS or @space:NAME")
	kind := flags.String("type", contracts.MailStatus, "its `TYPE`: status (the default), escalation or heartbeat")
	subject := flags.String("subject", "", "a line of `TEXT`")
	readBody := bodyFlags(flags)
	return withService(func(c *call, service *supervisor.Service) error {
		body, err := readBody(c)
		if err != nil {
			return err
		}
		f, err := service.Flow(*id)
		if err != nil {
			return err
		}
		sent, err := f.Send(c.ctx, *to, *kind, *subject, body)
		if err != nil {
			return err
		} else if len(sent.Recipients) == 0 {
			c.notify("warning: no task is in %s now, so nobody will read this", *to)
		}
		return printJSON(c, sent)
	})
}

func askCommand(flags *pflag.FlagSet) func(*call) error {
	var wait *contracts.Seconds
	question := questionFlags(flags)
	timeFlag(flags, &wait, "wait", "wait for up to `TIME`, then exit 3 and leave it open (default 90s)")
	id := flags.String("resume", "", "go on waiting for the answer to `MESSAGE_ID`")
	return withService(func(c *call, service *supervisor.Service) error {
		asked := contracts.Asked{MessageID: *id}
		if q := question(); *id != "" && (q.Question != "" || len(q.Options) > 0) {
			return contracts.Refusef("--resume waits for a question that has been asked; drop --question and --options")
		}
		f, err := service.Flow("")
		if err == nil && *id == "" {
			asked.MessageID, err = f.Ask(c.ctx, question())
		}
		if err != nil {
			return err
		}
		defer beatWhileWaiting(c)()
		ctx, cancel := context.WithTimeout(c.ctx, seconds(wait, 90*time.Second))
		defer cancel()
		if asked.Answer, err = f.AwaitAnswer(ctx, asked.MessageID); err == nil {
			err = printJSON(c, asked)
		}
		if err == nil && asked.Answer == nil {
			return contracts.Errorf[contracts.Pending](
				"no answer yet; the question stays open, so wait again with `delegate ask --resume %s`", asked.MessageID)
		}
		return err
	})
}

func replyCommand(flags *pflag.FlagSet) func(*call) error {
	readBody := bodyFlags(flags)
	return prints(nil, func(c *call, service *supervisor.Service) (*contracts.Sent, error) {
		body, err := readBody(c)
		if err != nil {
			return nil, err
		}
		return service.Reply(c.ctx, c.args[0], body)
	})
}
