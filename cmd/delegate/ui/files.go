package ui

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"delegate/contracts"
)

// built has the page if `make build` found npm.
//
//go:embed all:built
var built embed.FS

var assetTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

// builtPage serves the page's files. Every address but theirs is one of its screens.
func builtPage() (http.Handler, error) {
	files, err := fs.Sub(built, "built/page")
	if err == nil {
		_, err = fs.Stat(files, "index.html")
	}
	if err != nil {
		return nil, contracts.Refusef("this delegate was built without its page; install a release's archive, " +
			"or install Node.js and npm and run `make install` again")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.HasPrefix(req.URL.Path, "/assets/") {
			// The system's own table may be wrong, as Windows' registry often is, and the browser would then refuse the file.
			if kind := assetTypes[path.Ext(req.URL.Path)]; kind != "" {
				w.Header().Set("Content-Type", kind)
			}
			http.FileServerFS(files).ServeHTTP(w, req)
			return
		}
		http.ServeFileFS(w, req, files, "index.html")
	}), nil
}
