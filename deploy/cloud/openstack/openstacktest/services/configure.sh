# The services' settings. Each is one process, whose parts talk through memory in place of a broker.

account='auth_type = password
auth_url = http://127.0.0.1:5000/v3
username = admin
password = lab
project_name = admin
user_domain_name = Default
project_domain_name = Default
region_name = RegionOne'

# configure FILE DATABASE: writes what all services share, and then standard input.
configure() {
	mkdir -p "${1%/*}"
	cat - /dev/fd/3 3<&0 >"$1" <<-END
		[DEFAULT]
		transport_url = fake:/
		rpc_response_timeout = 300
		[database]
		connection = $(connection "$2")
		[keystone_authtoken]
		www_authenticate_uri = http://127.0.0.1:5000/v3
		token_cache_time = 3600
		$account
		[oslo_concurrency]
		lock_path = /run/lock
		[oslo_messaging_notifications]
		driver = noop
	END
}

connection() { echo "mysql+pymysql://root@localhost/$1?unix_socket=/run/db.sock"; }

for name in glance nova neutron cinder; do
	mkdir -p /etc/$name
	find /usr/share/$name-common -name '*paste.ini' -exec cp {} /etc/$name \;
done

configure /etc/keystone/keystone.conf keystone <<END
[identity]
password_hash_rounds = 4
[token]
expiration = 86400
[cache]
enabled = true
backend = dogpile.cache.memory
[fernet_tokens]
key_repository = /run/keys
[fernet_receipts]
key_repository = /run/keys
[credential]
key_repository = /run/keys
END

configure /etc/placement/placement.conf placement <<END
[placement_database]
connection = $(connection placement)
END

configure /etc/glance/glance-api.conf glance <<END
[paste_deploy]
flavor = keystone
[glance_store]
filesystem_store_datadir = /run/images
END

mkdir -p /etc/neutron/plugins/ml2 /run/plugins/hollow.egg-info
: >/etc/neutron/plugins/ml2/ml2_conf.ini
printf 'Metadata-Version: 1.0\nName: hollow\nVersion: 1\n' >/run/plugins/hollow.egg-info/PKG-INFO
printf '[neutron.ml2.mechanism_drivers]\nhollow = ports:Hollow\n' >/run/plugins/hollow.egg-info/entry_points.txt
configure /etc/neutron/neutron.conf neutron <<END
[DEFAULT]
core_plugin = ml2
service_plugins = router
notify_nova_on_port_status_changes = false
notify_nova_on_port_data_changes = false
dhcp_agent_notification = false
network_auto_schedule = false
router_auto_schedule = false
[ml2]
type_drivers = local
tenant_network_types = local
mechanism_drivers = hollow
extension_drivers = port_security
END

configure /etc/cinder/cinder.conf cinder <<END
[DEFAULT]
my_ip = 127.0.0.1
auth_strategy = keystone
enabled_backends = hollow
state_path = /run/cinder
glance_api_servers = http://127.0.0.1:9292
verify_glance_signatures = disabled
service_down_time = 1000000000
quota_volumes = 100
[hollow]
volume_driver = volumes.Hollow
[nova]
$account
END

configure /etc/nova/nova.conf nova <<END
[DEFAULT]
my_ip = 127.0.0.1
compute_driver = fake.FakeDriver
state_path = /run/nova
vif_plugging_timeout = 0
vif_plugging_is_fatal = false
report_interval = 0
service_down_time = 1000000000
[api_database]
connection = $(connection nova_api)
[quota]
instances = 100
cores = -1
ram = -1
[notifications]
notification_format = unversioned
[vnc]
enabled = false
[service_user]
send_service_user_token = true
$account
[placement]
$account
[neutron]
$account
END
