#!/bin/bash
# It stands in for the package managers, so that the scripts of one machine take turns at them.
program=${0##*/}
PATH=${PATH//"${0%/*}:"/}
case "$program $* " in
'apt '* | 'apt-get '*) set -- -o DPkg::Lock::Timeout=600 "$@" ;;
dpkg\ *-[irP]\ * | dpkg\ *--install\ * | dpkg\ *--configure\ * | dpkg\ *--remove\ * | dpkg\ *--purge\ *) ;;
sudo*[\ /]apt\ * | sudo*[\ /]apt-get\ * | sudo*[\ /]dpkg\ -i\ * | sudo*[\ /]dnf\ * | sudo*[\ /]yum\ *) ;;
'dpkg '* | 'sudo '*) exec "$program" "$@" ;;
esac
exec flock -o /run/consolas-install.lock "$program" "$@"
