package main

// Not by PATH, which some tests empty.
const shell = `C:\Program Files\Git\usr\bin\sh.exe`
