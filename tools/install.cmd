@echo off
rem Installs the vulcl.exe and vulcl.dll that lie beside this file, and registers the driver with the ICD loader.
rem Run it as an administrator. With /uninstall it undoes that.
setlocal
set "folder=%ProgramFiles%\vulcl"
set "vendors=HKLM\SOFTWARE\Khronos\OpenCL\Vendors"

if /i "%~1"=="/uninstall" goto uninstall
if not "%~1"=="" goto usage
if not exist "%~dp0vulcl.dll" goto usage

rem In a folder of its own, OpenCL.dll stands in for the loader only where someone asks for that.
if not exist "%folder%\drop-in" mkdir "%folder%\drop-in"
copy /y "%~dp0vulcl.exe" "%folder%\vulcl.exe" >nul
if errorlevel 1 goto failed
copy /y "%~dp0vulcl.dll" "%folder%\vulcl.dll" >nul
if errorlevel 1 goto failed
copy /y "%~dp0vulcl.dll" "%folder%\drop-in\OpenCL.dll" >nul
if errorlevel 1 goto failed
reg add "%vendors%" /v "%folder%\vulcl.dll" /t REG_DWORD /d 0 /f >nul
if errorlevel 1 goto failed
echo vulcl is installed in %folder%
exit /b 0

:uninstall
reg delete "%vendors%" /v "%folder%\vulcl.dll" /f >nul
del "%folder%\vulcl.exe" "%folder%\vulcl.dll" "%folder%\drop-in\OpenCL.dll"
rmdir "%folder%\drop-in"
rmdir "%folder%"
if exist "%folder%\vulcl.dll" goto failed
echo vulcl is removed from %folder%
exit /b 0

:usage
echo Usage: install.cmd [/uninstall], in the folder that has vulcl.exe and vulcl.dll 1>&2
exit /b 2

:failed
echo That failed. It needs an administrator, and no program may be using vulcl. 1>&2
exit /b 1
