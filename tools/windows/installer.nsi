; -*- coding: utf-8 -*-
; gallae for one user, with no administrator's rights. build.py defines the names in capitals.

Target amd64-unicode
RequestExecutionLevel user
ManifestDPIAware true
; A solid archive would be unpacked twice, first into the temporary folder.
SetCompressor lzma
AllowSkipFiles off

!define UNINSTALL "Software\Microsoft\Windows\CurrentVersion\Uninstall\gallae"
!define USUAL_FOLDER "$LOCALAPPDATA\Programs\gallae"

Name "gallae"
OutFile "${OUTPUT}"
InstallDir "${USUAL_FOLDER}"
InstallDirRegKey HKCU "${UNINSTALL}" InstallLocation
BrandingText "gallae ${VERSION}"

!include MUI2.nsh
!include LogicLib.nsh

!define CLASSES "Software\Classes"
!define WORKBENCH "$INSTDIR\gallae-workbench.exe"
!define ICON "$INSTDIR\python\gallae.ico"

!define MUI_ICON "gallae.ico"
!define MUI_UNICON "gallae.ico"
!define MUI_FINISHPAGE_RUN "${WORKBENCH}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE Korean

LangString Running ${LANG_ENGLISH} "gallae is running. Choose Quit on its page, and then try again."
LangString Running ${LANG_KOREAN} "갈래가 실행 중입니다. 갈래 화면에서 종료를 누른 다음 다시 시도하세요."
LangString Taken ${LANG_ENGLISH} "$INSTDIR holds other files with the names of gallae's own. Install gallae elsewhere."
LangString Taken ${LANG_KOREAN} "$INSTDIR 폴더에 갈래의 파일과 이름이 같은 다른 파일이 있습니다. 다른 폴더에 설치하세요."
LangString Locked ${LANG_ENGLISH} "You may not write to $INSTDIR, so nothing was changed. To choose another folder, start the installer with /D=FOLDER."
LangString Locked ${LANG_KOREAN} "$INSTDIR 폴더에 쓸 권한이 없어 아무것도 바꾸지 않았습니다. 다른 폴더에 설치하려면 설치 프로그램에 /D=폴더 를 붙여 실행하세요."
LangString Project ${LANG_ENGLISH} "gallae project"
LangString Project ${LANG_KOREAN} "갈래 프로젝트"

; Windows won't open a running program for writing, so that shows whether gallae runs.
!macro WaitForEnd PROGRAM
  ${DoWhile} ${FileExists} "$INSTDIR\python\${PROGRAM}"
    ClearErrors
    FileOpen $0 "$INSTDIR\python\${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(Running)" /SD IDCANCEL IDCANCEL`
      SetErrorLevel 2
      Abort
    ${EndIf}
  ${Loop}
!macroend

!macro Refuse REASON
  MessageBox MB_ICONSTOP "${REASON}" /SD IDOK
  SetErrorLevel 2
  Abort
!macroend

; Leaves $0 empty if the folder takes no file.
!macro TryWriting
  CreateDirectory "$INSTDIR"
  FileOpen $0 "$INSTDIR\gallae-setup.tmp" w
  FileClose $0
  Delete "$INSTDIR\gallae-setup.tmp"
!macroend

; This changes nothing, and goes on only if the folder is gallae's to change.
!macro CheckFolder
  ${If} ${FileExists} "$INSTDIR\python"
  ${OrIf} ${FileExists} "$INSTDIR\licences"
  ${OrIf} ${FileExists} "$INSTDIR\uninstall.exe"
    ${IfNot} ${FileExists} "$INSTDIR\gallae.exe"
    ${AndIf} $INSTDIR != "${USUAL_FOLDER}"
      !insertmacro Refuse "$(Taken)"
    ${EndIf}
  ${EndIf}
  !insertmacro TryWriting
  ${If} $0 == ""
    !insertmacro Refuse "$(Locked)"
  ${EndIf}
  !insertmacro WaitForEnd python.exe
  !insertmacro WaitForEnd pythonw.exe
!macroend

; Only gallae's own files are removed, in case someone has saved one beside them.
!macro RemoveProgram
  nsExec::Exec '"$INSTDIR\python\python.exe" "$INSTDIR\python\user_path.py" remove'
  Pop $0
  RMDir /r "$INSTDIR\python"
  RMDir /r "$INSTDIR\licences"
  Delete "$INSTDIR\gallae.exe"
  Delete "${WORKBENCH}"
  Delete "$INSTDIR\uninstall.exe"
  RMDir /r "$LOCALAPPDATA\gallae\kernels"
!macroend

!macro TellWindows
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
  System::Call 'shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)'
!macroend

Section
  SetDetailsPrint textonly
  !insertmacro CheckFolder
  ; A copy in another folder would come first on the PATH, and could no longer be uninstalled.
  ReadRegStr $1 HKCU "${UNINSTALL}" InstallLocation
  ${If} $1 != ""
  ${AndIf} $1 != $INSTDIR
  ${AndIf} ${FileExists} "$1\gallae.exe"
    StrCpy $2 $INSTDIR
    StrCpy $INSTDIR $1
    !insertmacro TryWriting
    ${If} $0 != ""
      !insertmacro CheckFolder
    ${EndIf}
    !insertmacro RemoveProgram
    RMDir "$INSTDIR"
    StrCpy $INSTDIR $2
  ${EndIf}
  !insertmacro RemoveProgram
  SetOutPath "$INSTDIR"
  File /r "${SOURCE}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  nsExec::Exec '"$INSTDIR\python\python.exe" "$INSTDIR\python\user_path.py" add'
  Pop $0

  ; The shortcut starts in the user's folder, so that a running gallae doesn't hold its own.
  SetOutPath "$PROFILE"
  CreateShortcut "$SMPROGRAMS\gallae.lnk" "${WORKBENCH}" "" "${ICON}"
  WriteRegStr HKCU "${CLASSES}\.gallaeproject" "" "gallae.project"
  WriteRegStr HKCU "${CLASSES}\gallae.project" "" "$(Project)"
  WriteRegStr HKCU "${CLASSES}\gallae.project\DefaultIcon" "" "${ICON}"
  WriteRegStr HKCU "${CLASSES}\gallae.project\shell\open\command" "" '"${WORKBENCH}" "%1"'

  WriteRegStr HKCU "${UNINSTALL}" DisplayName "gallae"
  WriteRegStr HKCU "${UNINSTALL}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL}" DisplayIcon "${ICON}"
  WriteRegStr HKCU "${UNINSTALL}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${UNINSTALL}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL}" EstimatedSize ${KILOBYTES}
  WriteRegDWORD HKCU "${UNINSTALL}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL}" NoRepair 1
  !insertmacro TellWindows
SectionEnd

; Projects are in the user's own folder, and stay there.
Section Uninstall
  !insertmacro CheckFolder
  !insertmacro RemoveProgram
  RMDir "$INSTDIR"
  RMDir /r "$LOCALAPPDATA\gallae\addresses"
  RMDir /r "$LOCALAPPDATA\gallae\llm"
  Delete "$LOCALAPPDATA\gallae\language-model.json"
  Delete "$LOCALAPPDATA\gallae\workbench.log"
  Delete "$LOCALAPPDATA\gallae\vectors-*.sqlite*"
  RMDir "$LOCALAPPDATA\gallae"
  Delete "$SMPROGRAMS\gallae.lnk"
  DeleteRegKey HKCU "${CLASSES}\.gallaeproject"
  DeleteRegKey HKCU "${CLASSES}\gallae.project"
  DeleteRegKey HKCU "${UNINSTALL}"
  !insertmacro TellWindows
SectionEnd
