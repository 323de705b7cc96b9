# Makes the databases, lets the services fill them, and keeps them in $data.

quietly() { "$@" >"/var/log/$1.log" 2>&1 || { tail -n 30 "/var/log/$1.log" >&2; return 1; }; }

quietly mariadb-install-db "${mariadb_options[@]}" --auth-root-authentication-method=normal
database
for name in keystone glance placement nova nova_api nova_cell0 neutron cinder; do
	mariadb --no-defaults -S db.sock -e "create database $name"
done
(
	quietly keystone-manage db_sync
	quietly keystone-manage fernet_setup --keystone-user root --keystone-group root
	quietly keystone-manage bootstrap --bootstrap-password lab --bootstrap-region-id RegionOne \
		--bootstrap-public-url http://127.0.0.1:5000/v3 --bootstrap-internal-url http://127.0.0.1:5000/v3
	quietly glance-manage db_sync
	quietly placement-manage db sync
	quietly cinder-manage db sync
) &
half=$!
quietly neutron-db-manage --config-file /etc/neutron/neutron.conf upgrade heads
quietly nova-manage api_db sync
quietly nova-manage cell_v2 map_cell0 --database_connection "$(connection nova_cell0)"
quietly nova-manage cell_v2 create_cell --name one
quietly nova-manage db sync
wait $half

serve keystone
quietly python3 "$here/seed.py" catalogue
serve placement glance neutron cinder nova
quietly nova-manage cell_v2 discover_hosts --strict
quietly python3 "$here/seed.py" stock

mariadb --no-defaults -S db.sock -e shutdown
wait "$database"
cp -r db keys images "$data"
