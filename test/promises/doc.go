// Package promises holds each build to what earlier releases offered and stored.
package promises
