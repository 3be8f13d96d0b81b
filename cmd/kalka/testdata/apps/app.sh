#!/usr/bin/env bash
# app.sh install APP...   installs each, and the browser driver, under $KALKA_APPS_DIR
# app.sh run APP STATE    runs one in the foreground on 127.0.0.1, with its data in the folder STATE
#
# APP is syncthing, syncthing-new, transmission, jupyter, nodered, vendure or django.
# Installing needs Debian 12, npm and micromamba, and no root.
# The user is marigold, with the password pw-marigold-1. Discovery, telemetry and update checks are off.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=${KALKA_APPS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/kalka-apps}

debs() {
  for deb in "$@"; do
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$deb"
    dpkg -x "$deb"_*.deb .
    rm "$deb"_*.deb
  done
}
conda() { micromamba create -q -y -p "$PWD/env" -c conda-forge "$@"; }
node_modules() {
  echo '{}' >package.json
  npm install --silent --no-audit --no-fund --ignore-scripts --legacy-peer-deps "$@"
}

install() (
  [ -e "$root/$1/installed" ] && exit
  mkdir -p "$root/$1" && cd "$root/$1"
  case $1 in
    driver) node_modules playwright-core@1.64.1 ;;
    syncthing) debs syncthing ;; # 1.19.2
    syncthing-new) conda syncthing=2.0.15 ;;
    transmission) debs transmission-daemon transmission-common libminiupnpc17 libnatpmp1 libevent-2.1-7 ;; # 3.00
    jupyter) conda jupyterlab=3.6.8 'jupyter_server<2' python=3.11 ;;
    nodered) node_modules node-red@3.0.2 ;;
    vendure) node_modules @vendure/core@2.2.6 @vendure/admin-ui-plugin@2.2.6 sql.js@1.10.3 ;;
    django) conda django=5.2 python=3.11 ;;
    *) echo "There is no app named $1." >&2; exit 2 ;;
  esac
  touch installed
)

if [ "$1" = install ]; then
  shift
  for app in driver "$@"; do install "$app"; done
  exit
fi

app=$2 dir=$root/$2
mkdir -p "$3" && cd "$3"
export HOME=$PWD PATH=$dir/usr/bin:$dir/env/bin:$PATH
case $app in
  syncthing*)
    export STNOUPGRADE=1 STNORESTART=1 STMONITORED=1
    if [ ! -d config ]; then
      syncthing generate --home=config --gui-user=marigold --gui-password=pw-marigold-1 >/dev/null 2>&1
      sed -i -E 's#<(globalAnnounceEnabled|localAnnounceEnabled|relaysEnabled|natEnabled|crashReportingEnabled|startBrowser)>true#<\1>false#
        s#<urAccepted>0#<urAccepted>-1#; s#<autoUpgradeIntervalH>12#<autoUpgradeIntervalH>0#; /unackedNotificationID/d
        s#<listenAddress>.*</listenAddress>#<listenAddress>tcp://127.0.0.1:22000</listenAddress>#
        s#<address>127.0.0.1:[0-9]+#<address>127.0.0.1:8384#' config/config.xml
    fi
    exec syncthing serve --home=config --no-browser ;;
  transmission)
    mkdir -p config downloads
    export LD_LIBRARY_PATH=$dir/usr/lib/x86_64-linux-gnu TRANSMISSION_WEB_HOME=$dir/usr/share/transmission/web
    exec transmission-daemon -f -g config -w "$PWD/downloads" -r 127.0.0.1 -p 9091 -i 127.0.0.1 -I ::1 -M -O -Y --no-utp -t -u marigold -v pw-marigold-1 ;;
  jupyter)
    [ -d root ] || { mkdir -p root/holiday; echo hello >root/holiday/budget.txt; echo '# hi' >root/readme.md; }
    exec jupyter-lab --allow-root --no-browser --ip=127.0.0.1 --port=8888 --ServerApp.root_dir="$PWD/root" \
      --ServerApp.token=3f9a1c7be2d84c0a9b65e1f7a2c4d8e0b1a3c5d7e9f02468 --LabApp.expose_app_in_browser=True --LabApp.news_url=None \
      --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate ;;
  nodered)
    hash=$(cd "$dir" && node -p 'require("bcryptjs").hashSync("pw-marigold-1", 4)')
    echo "module.exports = {uiHost: '127.0.0.1', uiPort: 1880, flowFile: 'flows.json', credentialSecret: 'x',
      telemetry: {enabled: false, updateNotification: false}, externalModules: {palette: {allowInstall: false}},
      editorTheme: {tours: false, palette: {catalogues: []}},
      adminAuth: {type: 'credentials', users: [{username: 'marigold', password: '$hash', permissions: '*'}]}}" >settings.js
    exec node "$dir/node_modules/node-red/red.js" -u "$PWD" -s "$PWD/settings.js" ;;
  vendure)
    NODE_PATH=$dir/node_modules VENDURE_DISABLE_TELEMETRY=true exec node "$here/vendure.js" ;;
  django)
    if [ ! -d notes ]; then
      django-admin startproject project .
      cp -r "$here/django/." .
      echo 'INSTALLED_APPS.append("notes")' >>project/settings.py
      printf '%s\n' 'from django.urls import include' 'urlpatterns.append(path("", include("notes.views")))' >>project/urls.py
      python manage.py makemigrations -v 0 notes
      python manage.py migrate -v 0
      DJANGO_SUPERUSER_PASSWORD=pw-marigold-1 python manage.py createsuperuser -v 0 --noinput --username marigold --email marigold@example.test
      openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem 2>/dev/null
    fi
    exec python https.py ;;
esac
