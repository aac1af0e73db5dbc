package gitstate

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// BenchmarkRoundTrip times Begin and Measure around one edit, against `git status` on the same tree.
func BenchmarkRoundTrip(b *testing.B) {
	for _, size := range []struct{ files, dirty int }{{20, 2}, {20_000, 1_000}} {
		b.Run(fmt.Sprintf("%dfiles_%ddirty", size.files, size.dirty), func(b *testing.B) {
			dir := newRepo(b, seed)
			fill := func(count int, text string) {
				for i := range count {
					path := filepath.Join(dir, fmt.Sprint("pkg", i%200), fmt.Sprint("file", i))
					check(b, os.MkdirAll(filepath.Dir(path), 0o755))
					check(b, os.WriteFile(path, fmt.Appendf(nil, "%s %1000d\n", text, i), 0o644))
				}
			}
			fill(size.files, "clean")
			// Git rereads files that are as new as its index.
			sh(b, dir, "sleep 1; git add .; git commit -qm all")
			fill(size.dirty, "dirtier")
			var status, begin, measure time.Duration
			timed := func(sum *time.Duration, step func() error) {
				start := time.Now()
				check(b, step())
				*sum += time.Since(start)
			}
			for b.Loop() {
				store := b.TempDir()
				timed(&status, exec.Command("git", "-C", dir, "status", "--porcelain").Run)
				timed(&begin, func() error { _, err := Begin(background, dir, store, Scope{}); return err })
				check(b, os.WriteFile(dir+"/b", []byte("edited\n"), 0o644))
				timed(&measure, func() error { _, err := Measure(background, store, nil); return err })
				check(b, os.WriteFile(dir+"/b", []byte("b\n"), 0o644))
			}
			b.ReportMetric(float64(begin+measure)/float64(status), "x-git-status")
			b.ReportMetric(begin.Seconds()*1000/float64(b.N), "begin-ms")
			b.ReportMetric(measure.Seconds()*1000/float64(b.N), "measure-ms")
		})
	}
}
