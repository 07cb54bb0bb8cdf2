#!/bin/sh
# Makes the certificates that nats.conf asks for, with OpenSSL 3.
#
#   certs.sh FOLDER HOST...
#
# Each HOST is a name or address by which clients or nodes reach a node.
# Run it again to renew: the authorities stay, so old and new certificates work together.
set -eu
umask 077

if [ $# -lt 2 ]; then
	echo "usage: $0 FOLDER HOST..." >&2
	exit 2
fi
folder=$1
shift

names=
for host; do
	case $host in
	'' | *[!A-Za-z0-9.:*-]* | *.*:* | *[!0-9A-Fa-f:]*:*)
		echo "$0: \"$host\" is no host: give each name or address as an argument of its own, with no scheme or port" >&2
		exit 2
		;;
	*:*) kind=IP ;;
	*[!0-9.]*) kind=DNS ;;
	*) kind=IP ;;
	esac
	names=${names:+$names,}$kind:$host
done

mkdir -p "$folder/authority"
cd "$folder"

# certify FILE SUBJECT OPTION... writes FILE.key and FILE.pem. If it fails, the old pair stays.
certify() {
	file=$1 subject=$2
	shift 2
	if ! said=$(openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
		-subj "/CN=$subject" -keyout "$file.new.key" -out "$file.new.pem" "$@" 2>&1); then
		rm -f "$file.new.key" "$file.new.pem"
		echo "$0: openssl could not make $file.pem: $said" >&2
		exit 1
	fi
	mv "$file.new.key" "$file.key"
	mv "$file.new.pem" "$file.pem"
}

# issue FILE SUBJECT AUTHORITY USAGE OPTION...
issue() {
	file=$1 subject=$2 authority=authority/$3 usage=$4
	shift 4
	mkdir -p "${file%/*}"
	certify "$file" "$subject" -days 365 -CA "$authority.pem" -CAkey "$authority.key" \
		-addext basicConstraints=critical,CA:FALSE -addext keyUsage=critical,digitalSignature -addext "extendedKeyUsage=$usage" "$@"
}

# A node takes for a peer whoever the routes' authority vouches for. With one authority, any client could be one.
for authority in ca route-ca; do
	[ -e "authority/$authority.pem" ] || certify "authority/$authority" "mm $authority" -days 3650 \
		-addext basicConstraints=critical,CA:TRUE,pathlen:0 -addext keyUsage=critical,keyCertSign
done

issue node/server nats ca serverAuth -addext "subjectAltName=$names"
issue node/route nats route-ca serverAuth,clientAuth -addext "subjectAltName=$names"
cp authority/ca.pem authority/route-ca.pem node/

for user in worker submitter admin system; do
	issue "$user/client" "$user" ca clientAuth
	cp authority/ca.pem "$user/"
done
echo "Made node, worker, submitter, admin and system in $folder, good for 365 days. Keep $folder/authority to yourself."
