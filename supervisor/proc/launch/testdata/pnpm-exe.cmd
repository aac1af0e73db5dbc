@SETLOCAL
@"%~dp0\node_modules\tool\tool.exe"   %*
