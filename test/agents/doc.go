// Package agents tests what a calling agent uses: the MCP server and the skill.
package agents
