// Package editor serves the pipeline editor: it finds, opens, checks, runs and saves plans.
package editor

import (
	"cmp"
	"context"

	"delegate/cmd/delegate/ui/editor/planfile"
	"delegate/cmd/delegate/ui/route"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// Routes lists what the page may ask of it.
func Routes(service *supervisor.Service) []route.Route {
	e := editor{service}
	return []route.Route{
		route.Read("blueprints", blueprints),
		route.Read("plans", e.find),
		route.Read("open_plan", e.open),
		route.Read("check_plan", e.check),
		route.Change("save_plan", e.save),
		route.Change("run_plan", e.run),
	}
}

type editor struct{ service *supervisor.Service }

// Where is a known repository, and a path in it. A plan that has not been saved has none.
type Where struct {
	Repo string `json:"repo"`
	Path string `json:"path"`
}

// Draft is the text in the editor.
type Draft struct {
	Where
	Text string `json:"text"`
}

// Saving has the version that was opened, or none for a new file.
type Saving struct {
	Draft
	Version string `json:"version"`
}

// Running has the flags of `flow start`.
type Running struct {
	Draft
	DryRun bool     `json:"dry_run"`
	Task   *string  `json:"task,omitempty"`
	Agent  []string `json:"agent,omitempty"`
	Set    []string `json:"set,omitempty"`
	Verify []string `json:"verify,omitempty"`
}

// Outcome is a flow or its rehearsal. With Error, the flow was made and its supervisor did not start.
type Outcome struct {
	Started   *contracts.FlowStarted `json:"started"`
	Rehearsal *contracts.Flow        `json:"rehearsal"`
	Error     string                 `json:"error"`
}

func blueprints(context.Context, route.Nothing) ([]printed.Blueprint, error) {
	return supervisor.Blueprints(), nil
}

func (e editor) find(ctx context.Context, in Where) ([]planfile.Found, error) {
	if err := e.service.CheckRepository(in.Repo); err != nil {
		return nil, err
	}
	return planfile.Repo(in.Repo).Find(ctx)
}

func (e editor) open(_ context.Context, in Where) (planfile.File, error) {
	if err := e.service.CheckRepository(in.Repo); err != nil {
		return planfile.File{}, err
	}
	return planfile.Repo(in.Repo).Read(in.Path)
}

func (e editor) save(_ context.Context, in Saving) (planfile.File, error) {
	if err := e.service.CheckRepository(in.Repo); err != nil {
		return planfile.File{}, err
	}
	return planfile.Repo(in.Repo).Save(planfile.File{Path: in.Path, Text: in.Text, Version: in.Version})
}

func (e editor) request(in Draft) (contracts.FlowRequest, error) {
	if err := e.service.CheckRepository(in.Repo); err != nil {
		return contracts.FlowRequest{}, err
	}
	files, err := planfile.Repo(in.Repo).Beside(in.Path)
	// No text at all would mean that no plan was given, not that it is empty.
	return contracts.FlowRequest{PlanText: cmp.Or(in.Text, "\n"), Cwd: in.Repo, Files: files}, err
}

func (e editor) check(_ context.Context, in Draft) (*supervisor.PlanInspection, error) {
	req, err := e.request(in)
	if err != nil {
		return nil, err
	}
	return supervisor.InspectPlan(req)
}

func (e editor) run(ctx context.Context, in Running) (out Outcome, err error) {
	req, err := e.request(in.Draft)
	if err != nil {
		return out, err
	}
	req.Live, req.DryRun = !in.DryRun, in.DryRun
	req.Task, req.Agent, req.Set, req.Verify = in.Task, in.Agent, in.Set, in.Verify
	out.Started, out.Rehearsal, err = e.service.StartFlow(ctx, req)
	if err != nil && out.Started != nil {
		out.Error = plaintext.Printable(err.Error())
		return out, nil
	}
	return out, err
}
