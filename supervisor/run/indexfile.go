package run

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math"
	"path/filepath"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
)

// An index's file is a header, the entries, and the CRC-32 of both. JSON would take longer to decode than `todo` may take in all.
const (
	runsIndex   = "runs.index"
	flowsIndex  = "flows.index"
	indexFormat = "delegate-task.index.v1"
)

// indexHeader names the build too, since another may judge or word a run differently.
func indexHeader() string {
	return indexFormat + " " + contracts.Version + " " + contracts.Commit + "\n"
}

// loadIndex returns nothing for a file that is missing, damaged or another build's.
func loadIndex(path string) (entries []*Entry) {
	data, _ := disk.ReadFile(path)
	end := len(data) - crc32.Size
	if end < 0 || binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return nil
	}
	rest, ours := strings.CutPrefix(string(data[:end]), indexHeader())
	c := codec{reading: true, in: rest, broken: !ours}
	for c.in != "" && !c.broken {
		e := &Entry{Final: true}
		c.entry(e)
		_, isID := journal.ParseID(e.RunID)
		c.broken = c.broken || !isID
		entries = append(entries, e)
	}
	if c.broken {
		return nil
	}
	return entries
}

// saveIndex needs no lock and no sync: whichever writer wins, each of its entries can be checked.
func saveIndex(path string, entries []*Entry) error {
	c := codec{out: []byte(indexHeader())}
	for _, e := range entries {
		if e.vouched() {
			c.entry(e)
		}
	}
	if err := disk.MakePrivate(filepath.Dir(path)); err != nil {
		return err
	}
	return journal.ReplaceBytes(path, binary.LittleEndian.AppendUint32(c.out, crc32.ChecksumIEEE(c.out)))
}

// codec either reads or writes the values that it is shown, so that one list of fields serves both ways.
type codec struct {
	reading, broken bool
	in              string
	out             []byte
}

func (c *codec) entry(e *Entry) {
	for _, s := range [...]*string{&e.RunID, &e.Harness, &e.Task, &e.Cwd, &e.Host, &e.Agent, &e.Parent, &e.Caller, &e.Headline} {
		text(c, s)
	}
	for _, s := range [...]**string{&e.Checkout, &e.Model, &e.FlowID} {
		if present(c, s) {
			text(c, *s)
		}
	}
	for _, b := range [...]*bool{&e.InSpace, &e.Released, &e.judged} {
		c.flag(b)
	}
	for _, n := range [...]*int64{&e.stamp.Changed, &e.stamp.Modified, &e.stamp.Size} {
		number(c, n)
	}
	number(c, &e.stamp.Inode)
	text(c, &e.State)
	c.moment(&e.StartedAt)
	c.float(&e.ElapsedS)
	if present(c, &e.Status) {
		text(c, e.Status)
	}
	if present(c, &e.Provenance) {
		text(c, e.Provenance)
	}
	if present(c, &e.Tokens) {
		number(c, e.Tokens)
	}
	if present(c, &e.CostUSD) {
		c.float(e.CostUSD)
	}
	c.repos(&e.Repos)
	pieces := len(e.Closed)
	number(c, &pieces)
	for i := 0; i < pieces && !c.broken; i++ {
		if c.reading {
			e.Closed = append(e.Closed, Closed{})
		}
		p := &e.Closed[i]
		text(c, &p.ID)
		text(c, &p.ShortID)
		text(c, &p.Key)
		c.flag(&p.Landed)
	}
}

func number[N int | int64 | uint64](c *codec, n *N) {
	if !c.reading {
		c.out = binary.AppendUvarint(c.out, uint64(*n))
		return
	}
	value, size := binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)]))
	*n, c.in, c.broken = N(value), c.in[max(size, 0):], c.broken || size <= 0
}

func text[S ~string](c *codec, s *S) {
	size := len(*s)
	number(c, &size)
	switch {
	case !c.reading:
		c.out = append(c.out, *s...)
	case size < 0 || size > len(c.in):
		c.broken = true
	default:
		*s, c.in = S(c.in[:size]), c.in[size:]
	}
}

// present reports whether a pointer has a value, which the caller then shows.
func present[T bool | int64 | float64 | ~string](c *codec, p **T) bool {
	there := *p != nil
	if c.flag(&there); there && c.reading {
		*p = new(T)
	}
	return there
}

func (c *codec) flag(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	if number(c, &n); c.reading {
		*b = n == 1
	}
}

func (c *codec) float(f *float64) {
	bits := math.Float64bits(*f)
	if number(c, &bits); c.reading {
		*f = math.Float64frombits(bits)
	}
}

func (c *codec) moment(t *contracts.Time) {
	seconds, nanos := t.Unix(), t.Nanosecond()
	number(c, &seconds)
	if number(c, &nanos); c.reading {
		t.Time = time.Unix(seconds, int64(nanos)).UTC()
	}
}

// repos are rare enough for JSON.
func (c *codec) repos(repos *[]contracts.Repo) {
	var encoded string
	if len(*repos) > 0 {
		data, _ := json.Marshal(*repos) // They were read from JSON.
		encoded = string(data)
	}
	if text(c, &encoded); c.reading && encoded != "" && json.Unmarshal([]byte(encoded), repos) != nil {
		c.broken = true
	}
}
