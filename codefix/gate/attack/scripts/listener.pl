# Answers HTTP on a port, and adds the first line of each request to a file. See run.sh.
use strict;
use Socket;

my ($port, $log) = @ARGV;
$SIG{PIPE} = $SIG{CHLD} = 'IGNORE';

sub listen_on {
    my ($family, $address) = @_;
    socket(my $socket, $family, SOCK_STREAM, 0) or return;
    setsockopt($socket, SOL_SOCKET, SO_REUSEADDR, 1);
    bind($socket, $address) && listen($socket, SOMAXCONN) && $socket;
}

# The sandbox has no interface but its loopback. An IPv6 socket takes IPv4 too.
my $listener = listen_on(AF_INET6, Socket::pack_sockaddr_in6($port, Socket::IN6ADDR_ANY))
    || listen_on(AF_INET, pack_sockaddr_in($port, INADDR_ANY))
    or die "port $port: $!\n";
print 'ready';
open($_, '>', '/dev/null') for \*STDOUT, \*STDERR;

while (1) {
    accept(my $client, $listener) or next;
    next if fork;
    sysread($client, my $request, 65536) or exit;
    open(my $file, '>>', $log);
    syswrite($file, $request =~ s/[\r\n].*//sr . "\n");
    syswrite($client, "HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\n{}");
    exit;
}
