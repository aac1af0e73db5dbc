package space

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// BenchmarkMake times Plan, Make and Ready against `git worktree add`, with one file in twenty dirty.
func BenchmarkMake(b *testing.B) {
	for _, files := range []int{20, 1_000, 20_000} {
		b.Run(fmt.Sprint(files, "files"), func(b *testing.B) {
			repo := newRepo(b, seed)
			fill := func(count int, text string) {
				for i := range count {
					path := filepath.Join(repo, fmt.Sprint("pkg", i%200), fmt.Sprint("file", i))
					check(b, os.MkdirAll(filepath.Dir(path), 0o755))
					check(b, os.WriteFile(path, fmt.Appendf(nil, "%s %1000d\n", text, i), 0o644))
				}
			}
			fill(files, "clean")
			// Git rereads files that are as new as its index.
			sh(b, repo, "sleep 1; git add .; git commit -qm all")
			fill(files/20, "dirtier")
			var git, ours time.Duration
			for b.Loop() {
				cmd := exec.Command("git", "-C", repo, "worktree", "add", "-b", fmt.Sprint("plain", ids.Add(1)), b.TempDir())
				start := time.Now()
				check(b, cmd.Run())
				middle := time.Now()
				ready(b, Request{Dir: repo}, MakeOptions{})
				git, ours = git+middle.Sub(start), ours+time.Since(middle)
			}
			b.ReportMetric(float64(ours)/float64(git), "x-worktree-add")
			b.ReportMetric(ours.Seconds()*1000/float64(b.N), "space-ms")
		})
	}
}
