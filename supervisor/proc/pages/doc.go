// Package pages keeps a long-lived process small. Starting touches pages all over the
// program, for libraries that a supervisor never calls, and they would count against it to its end.
package pages
